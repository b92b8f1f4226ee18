# headroom encode videos/ -o sorted/ --recipe examples/recipes/library.yaml --dry-run
# Each file goes to the first rule that matches it. One that matches none gets the settings at the top.
version: 1
video:
  codec: hevc
  crf: 24

rules:
  - name: extras and samples
    match:
      path: [extras, "*.sample.*"]
    skip: true

  - name: phone clips
    match:
      path: [phone, "IMG_*", "PXL_*", "VID_*"]
    use: web
    video: {maxFps: 30}

  # A recorder writes a frame only when the screen changes, and editors want them evenly spaced.
  - name: screen recordings
    match:
      path: ["screen recording*", "screencast*"]
    container: mp4
    video: {codec: h264, crf: 20, fps: 30}

  - name: film on an NTSC DVD
    match: {codec: mpeg2video, height: 480, fps: {max: 30}}
    video: {detelecine: true, crop: auto, crf: 20}

  - name: other interlaced video
    match: {interlaced: true}
    video: {fieldRate: true}

  - name: already small
    match:
      codec: [h264, hevc, av1, vp9]
      bitsPerPixel: {under: 0.05}
    copy: true

  - name: HDR
    match: {hdr: true}
    video: {crop: auto, crf: 20}
