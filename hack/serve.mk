.PHONY: test-kills bench-serve

test-kills: ffmpeg ## Kill a server 200 times while jobs arrive, where make test does it 50 times; needs Linux
	go test -count 1 -v ./test -run TestAKilledServerLosesNothing -kills 200

bench-serve: ffmpeg build ## Measure a server with 100,000 files and jobs, and against encode (20 minutes); takes BENCH='-size 10000'; needs Linux
	go test -timeout 1h ./test -run '^$$' -bench '$(or $(RUN),Server)' -benchtime 1x $(BENCH)
