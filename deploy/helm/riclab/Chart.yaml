apiVersion: v2
name: riclab
description: An O-RAN near-real-time RIC, an SMO and an emulated 5G network that reacts to control
type: application
version: 0.2.0
kubeVersion: ">=1.25.0-0"
keywords: [O-RAN, RIC, xApp, 5G, emulator]
