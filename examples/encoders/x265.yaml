# The x265 program as a named encoder.
#
#   headroom encode in.mp4 -o out.mp4 --encoder examples/encoders/x265.yaml --preset fast --crf 26
apiVersion: headroom.dev/v1alpha1
kind: Encoder
metadata:
  name: x265
spec:
  codec: hevc
  command: [x265]
  presets: [ultrafast, superfast, veryfast, faster, fast, medium, slow, slower, veryslow, placebo]
  tunes: [animation, grain, psnr, ssim, fastdecode]
  pixelFormats: [yuv420p, yuv420p10le]
  args:
    # --no-info keeps the settings text, which names each chunk's rate, out of the stream.
    - --y4m --input - --output {output} --no-info --no-progress --log-level error
    - --output-depth {depth}
    - --pools {threads} --frame-threads 1
    - --preset {preset}
    - --tune {tune}
    - --profile {profile}
    - --crf {crf}
    - --bitrate {kbps}
    - --keyint {keyint}
    - --min-keyint {fixedKeyint} --no-scenecut --no-open-gop
    - --colorprim {primaries}
    - --transfer {transfer}
    - --colormatrix {matrix}
    - --range {range}
    - --master-display {masterDisplay}
    - --max-cll {maxCLL}
