apiVersion: headroom.dev/v1alpha1
kind: Transcode
metadata: {name: talk, namespace: media, uid: 6f1c0c1e-6d5b-4c57-9d55-3f6a8f0e2b11, generation: 2}
spec:
  source: s3://videos/talk.mkv
  outputs: [{url: "s3://videos/out/talk.mp4"}]
  recipe:
    video:
      track: 0
      codec: av1
      preset: 8
      tune: psnr
      profile: main
      crf: 30.5
      maxBitrate: 6M
      width: 1280
      height: 720
      pixelFormat: yuv420p10le
      filter: hqdn3d
      deinterlace: true
      toneMap: true
      params: enable-overlays=1
      keyint: 120
      fixedKeyint: true
      filmGrain: 8
    audio: {tracks: "eng,fra", codec: opus, bitrate: 96k, channels: 2}
    subtitles: eng
    chunk: 20s
  workers:
    shape: Quota
    pods: 8
    cpu: "4"
    memory: 4Gi
    threads: 2
    nodeSelector: {pool: encoders}
    tolerations: [{key: encoders, operator: Exists, effect: NoSchedule}]
    priorityClassName: batch
    queueName: videos
  s3: {secretName: keys}
  workDir: s3://scratch/chunks
  overwrite: true
  verify: Full
  keepDamaged: true
  force: true
  retries: 5
  attempt: 1
  ttlSecondsAfterFinished: 86400
status:
  observedGeneration: 2
  phase: Succeeded
  reason: Published
  message: The output is written.
  conditions:
    - {type: Succeeded, status: "True", reason: Published, message: The output is written., lastTransitionTime: "2026-12-01T10:05:00Z"}
  percent: 100
  framesPerSecond: 310
  video: {codec: av1, frames: 86400, chunks: 180, chunksReused: 12, durationMillis: 3600000, sourceBytes: 4294967296}
  workers: {pods: 8, cpu: "4", memory: 4Gi, nodes: 3}
  outputs:
    - {url: "s3://videos/out/talk.mp4", bytes: 734003200, slowPath: its clock jumps, scores: {ssim: 0.98, psnr: 41.5, vmaf: 94.2}}
  notes: ["track 3 holds data, and is left out"]
  workDir: s3://scratch/chunks/.headroom-6f1c0c1e-6d5b-4c57-9d55-3f6a8f0e2b11
  run: 5d41402a
  startTime: "2026-12-01T10:00:00Z"
  completionTime: "2026-12-01T10:05:00Z"
---
apiVersion: headroom.dev/v1alpha1
kind: Transcode
metadata: {name: ladder, namespace: media}
spec:
  source: pvc://media/talk.mkv
  outputs: [{url: "pvc://media/site/talk.m3u8"}]
  recipe:
    video: {targetQuality: {metric: ssim, score: 0.98}}
    audio: {map: "1+2:eng"}
    streaming:
      segment: 6s
      manifests: [hls, dash]
      ladder: [{height: 720, maxBitrate: 3M}, {height: 240, maxBitrate: 400000, crf: 26}]
  workers: {shape: BestEffort}
status:
  outputs:
    - url: pvc://media/site/talk.m3u8
      quality: {metric: ssim, target: 0.98, under: 1, within: 170, over: 9, minCRF: 19.5, maxCRF: 31}
      stream:
        manifests: [talk.m3u8, talk.mpd]
        directory: talk-5d41402abc4b2a76
        renditions:
          - {name: 720p, kind: video, codecs: avc1.64001f, width: 1280, height: 720, segments: 600, bytes: 900000000, averageBitrate: 2000000, peakBitrate: 2900000}
          - {name: audio-1, kind: audio, channels: 2, language: en}
---
apiVersion: headroom.dev/v1alpha1
kind: Transcode
metadata: {name: gpu, namespace: media}
spec:
  source: s3://videos/talk.mkv
  outputs: [{url: "s3://videos/out/gpu.mkv"}]
  recipe: {video: {hardware: vaapi, bitrate: 4M}}
  workers: {device: gpu.intel.com/xe, sessions: 3}
  s3: {serviceAccountName: uploader}
status:
  outputs: [{url: "s3://videos/out/gpu.mkv", hardware: vaapi}]
---
apiVersion: headroom.dev/v1alpha1
kind: Transcode
metadata: {name: named, namespace: media}
spec:
  source: s3://videos/talk.mkv
  outputs: [{url: "s3://videos/out/named.mkv"}]
  recipe: {video: {encoder: vendor, preset: fast}}
---
apiVersion: headroom.dev/v1alpha1
kind: Encoder
metadata: {name: vendor}
spec:
  codec: hevc
  command: [x265]
  args: ["--y4m --input - --output {output}", "--preset {preset}"]
  presets: [fast, slow]
  tunes: [grain]
  pixelFormats: [yuv420p]
  version: "2"
  image: vendor:2
  licenseSecret: vendor-license
---
apiVersion: headroom.dev/v1alpha1
kind: Encoder
metadata: {name: plugin}
spec: {codec: h264, ffmpegEncoder: libopenh264}
---
apiVersion: headroom.dev/v1alpha1
kind: ColocationPolicy
metadata: {name: web}
spec:
  nodeSelector: {pool: web}
  priority: 10
  paused: true
  observeOnly: true
  cpu:
    mode: Feedback
    thresholdPercent: 70
    busyCorePercent: 40
    budget:
      runQueueDelayMicros: 150
      pressurePercent: 5
      probe: {namespace: web, podSelector: {app: shop}, port: 8080, path: /healthz, latencyMicros: 2000}
  overcommit: {percentile: 99, windowSeconds: 600, cpuMarginPercent: 15, memoryMarginPercent: 25}
  cache: {l3Percent: 20, memoryBandwidthPercent: 50}
  eviction: {memoryPercent: 85, starvedPercent: 20, starvedSeconds: 120}
---
apiVersion: headroom.dev/v1alpha1
kind: ColocationNode
metadata: {name: node-1}
spec: {paused: true}
status:
  state: Draining
  policy: web
  reason: Threshold
  message: Two best-effort pods are left.
  readAt: "2026-12-01T10:00:00Z"
  pods: 2
  cpu: {shared: 0-15, allowed: 8-15, serviceMillis: 5200, bestEffortMillis: 4800, idleMillis: 6000, limitMillis: 5000}
  offer: {headroom.dev/batch-cpu: 9000}
  cgroups: v2
  mechanisms: [{name: resctrl, available: false, message: It is not mounted.}]
