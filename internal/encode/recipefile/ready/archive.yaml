# A Matroska file to keep: HEVC of high quality at the source's size, rate and colours, with all its tracks and the subtitles beside it.
version: 1
container: mkv
video:
  codec: hevc
  crf: 20
  effort: 4
subtitleFiles: [auto]
