# headroom encode videos/ -o site/ --recipe examples/recipes/outputs.yaml
# Each source is decoded once, for a ladder to stream and an MP4 to download.
version: 1
video:
  codec: h264
  toneMap: true
audio:
  codec: aac
  channels: 2
outputs:
  - name: "{name}/master.m3u8"
    streaming:
      manifests: [hls, dash]
  - name: downloads/{name}.mp4
    video: {height: 720}
    poster: true
