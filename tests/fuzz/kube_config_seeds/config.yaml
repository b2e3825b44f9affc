current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters:
- name: c
  cluster:
    server: https://[::1]:6443/k8s
    certificate-authority-data: aGVsbG8=
    tls-server-name: api
    insecure-skip-tls-verify: false
users: [{name: u, user: {token: t, tokenFile: f, client-key: k, client-certificate-data: aGk=, exec: null}}]
