# An MP4 of at most 10 MB, for chat and mail: H.264 up to 720 lines and 30 frames a second, SDR, and stereo AAC.
version: 1
container: mp4
video:
  codec: h264
  pixelFormat: yuv420p
  targetSize: 10MB
  height: 720
  maxFps: 30
  deinterlace: true
  toneMap: true
audio:
  codec: aac
  channels: 2
  bitrate: 96k
subtitles: none
