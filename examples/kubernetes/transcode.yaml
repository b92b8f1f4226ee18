apiVersion: headroom.dev/v1alpha1
kind: Transcode
metadata:
  name: talk
spec:
  source: pvc://media/talk.mp4
  outputs:
    - url: pvc://media/talk-small.mp4
  recipe:
    video: {codec: h264, preset: slow, crf: 24, height: 360}
    audio: {codec: aac, bitrate: 128k}
  ttlSecondsAfterFinished: 86400
