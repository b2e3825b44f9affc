# Values for the InferenceService in kserve.yaml.
policy:
  mode: enforce
  tenants:
    - name: llama
      # KServe puts this label on the service's pods. The namespace keeps other teams from claiming it.
      match:
        namespace: serving
        labels: {serving.kserve.io/inferenceservice: llama}
      profile: inference
      files: {private: ["claim:llama-weights"]}
      gpu: {devices: assigned, memory: 72GiB}
      rules:
        process.fileless: isolate
        process.snoop: evict
# A mesh's node agent sets up other pods' networks.
extraInfrastructureNamespaces: [istio-system]
