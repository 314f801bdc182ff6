"""Gets xApps and services running outside this process: descriptors, images, secrets and logins."""
