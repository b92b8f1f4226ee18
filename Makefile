# Tools that the set-up fetches without root go into .tools.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# SRC reaches the programs through the environment, unexpanded, so any file name works.
override SRC := $(value SRC)
export SRC

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
SCRIPTS := .ci/run hack/get-ffmpeg hack/get-linters hack/install.sh hack/make-awkward-clips

.PHONY: help build ffmpeg demo test lint bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-8s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/headroom
	CGO_ENABLED=0 go build -trimpath -ldflags '-X headroom/internal/cli.version=$(VERSION)' -o bin/headroom ./cmd/headroom

ffmpeg: ## Install ffmpeg if it is missing
	@hack/get-ffmpeg libx264 libx265 libsvtav1 libvpx-vp9

demo: build ## Transcode SRC=file, or a generated clip, beside plain ffmpeg
	@hack/get-ffmpeg libx264
	@go run ./hack/bench -demo -dir demo

test: ffmpeg ## Run the tests
	go test -timeout 25m ./...

lint: ## Run the linters and go vet, for Linux, macOS and Windows
	@hack/get-linters
	.tools/bin/golangci-lint run
	shellcheck -x $(SCRIPTS)
	for os in linux darwin windows; do GOOS=$$os go vet ./... || exit; done

bench: ffmpeg build ## Measure against plain ffmpeg; takes SRC=file and BENCH='-codecs h264 -parts speed'
	@go run ./hack/bench $(BENCH)

clean: ## Remove what the other targets made
	rm -rf bin demo .bench .tools
