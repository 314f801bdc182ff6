"""xApps as pods on Kubernetes. It needs the extra [kubernetes]."""
