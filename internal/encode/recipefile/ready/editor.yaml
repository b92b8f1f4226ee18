# A MOV to cut: a constant frame rate, a keyframe every 12 frames, very high quality, and PCM audio. It is H.264, or HEVC for HDR.
version: 1
container: mov
video:
  crf: 14
  effort: 2
  fps: source
  keyint: 12
audio:
  codec: pcm_s24le
