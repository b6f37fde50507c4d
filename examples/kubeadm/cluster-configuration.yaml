# Merge `scheduler` into your ClusterConfiguration, so that `kubeadm upgrade` keeps it.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  extraArgs:
    - name: config
      value: /etc/kubernetes/berth/scheduler-config.yaml
  extraVolumes:
    # A folder, not a file: a mounted file does not follow an editor's rename.
    - name: berth
      hostPath: /etc/kubernetes/berth
      mountPath: /etc/kubernetes/berth
      pathType: Directory
      readOnly: true
