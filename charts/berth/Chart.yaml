apiVersion: v2
name: berth
description: A kube-scheduler extender that takes its placement rules from one YAML file
type: application
version: 0.3.0
appVersion: 0.3.0
# The -0 admits vendor versions such as v1.31.2-eks-7f9249a.
kubeVersion: '>=1.30.0-0'
keywords: [scheduler, scheduler-extender, scheduling]
