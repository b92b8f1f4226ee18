# An MP4 that plays in every browser: H.264 up to 1080 lines and 60 frames a second, SDR, and stereo AAC at -16 LUFS.
version: 1
container: mp4
video:
  codec: h264
  pixelFormat: yuv420p
  maxBitrate: 8M
  height: 1080
  maxFps: 60
  deinterlace: true
  toneMap: true
audio:
  codec: aac
  channels: 2
  bitrate: 160k
  loudness: -16
