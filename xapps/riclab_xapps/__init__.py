"""The bundled xApps. They use nothing but the public SDK."""
