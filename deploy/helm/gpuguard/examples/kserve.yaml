# A model served from a volume claim. Nothing here refers to gpuguard: see kserve-values.yaml.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata: {namespace: serving, name: llama}
spec:
  predictor:
    model:
      modelFormat: {name: huggingface}
      storageUri: pvc://llama-weights/
      resources:
        limits: {nvidia.com/gpu: "1"}
