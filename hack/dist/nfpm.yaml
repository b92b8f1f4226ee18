# The .deb and the .rpm. The script "build" runs nfpm in a directory that holds each src.
name: headroom
arch: ${PACKAGE_ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: video
priority: optional
maintainer: ${MAINTAINER}
license: Apache-2.0
description: |-
  Transcode video faster, on the CPUs you have
  Headroom cuts a video into chunks, encodes them with ffmpeg on pinned cores,
  joins them frame for frame, and checks the result. It writes H.264, HEVC, AV1
  and VP9, as files or as HLS and DASH, on one machine or in a cluster.
recommends: [ca-certificates]
overrides:
  deb:
    depends: ["ffmpeg (>= 7:5.1)"]
  # The package that holds them is ffmpeg, ffmpeg-free or ffmpeg-7, by the distribution.
  rpm:
    depends: [/usr/bin/ffmpeg, /usr/bin/ffprobe]
rpm:
  buildhost: localhost
scripts: {postinstall: systemd/postinstall, preremove: systemd/preremove}
contents:
  - {src: headroom, dst: /usr/bin/headroom}
  - {src: systemd/headroom.service, dst: /usr/lib/systemd/system/headroom.service}
  - {src: systemd/sysusers.conf, dst: /usr/lib/sysusers.d/headroom.conf}
  - {type: dir, dst: /etc/headroom}
  - {type: config|noreplace, src: systemd/serve.env, dst: /etc/headroom/serve.env, file_info: {mode: 0600}}
  - {src: man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: completions/headroom.bash, dst: /usr/share/bash-completion/completions/headroom}
  - {src: completions/headroom.fish, dst: /usr/share/fish/vendor_completions.d/headroom.fish}

  - {packager: deb, src: completions/_headroom, dst: /usr/share/zsh/vendor-completions/_headroom}
  - {packager: deb, src: copyright, dst: /usr/share/doc/headroom/copyright}
  - {packager: deb, src: THIRD-PARTY-LICENSES, dst: /usr/share/doc/headroom/THIRD-PARTY-LICENSES}

  - {packager: rpm, src: completions/_headroom, dst: /usr/share/zsh/site-functions/_headroom}
  - {packager: rpm, type: dir, dst: /usr/share/licenses/headroom}
  - {packager: rpm, type: license, src: LICENSE, dst: /usr/share/licenses/headroom/LICENSE}
  - {packager: rpm, type: license, src: THIRD-PARTY-LICENSES, dst: /usr/share/licenses/headroom/THIRD-PARTY-LICENSES}
