.PHONY: bench-serve

bench-serve: ffmpeg build ## Measure a server with 100,000 files and jobs, and against encode (15 minutes); takes BENCH='-size 10000'; needs Linux
	go test -timeout 1h ./test -run '^$$' -bench '$(or $(RUN),Server)' -benchtime 1x $(BENCH)
