apiVersion: v2
name: headroom
description: Transcodes video across a cluster, in chunks, with ffmpeg on pinned cores
type: application
version: 0.1.0
appVersion: dev
# A Job's successPolicy is on by default from 1.31.
kubeVersion: ">=1.31.0-0"
