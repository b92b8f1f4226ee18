//go:build e2e && unix

package e2e

import (
	"strings"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
)

func testRefusals(s *space) {
	g := s.addS3()
	write(s.T, s.file("notes.mp4"), "These are notes, and no video.\n")
	o := s.encode(s.file("notes.mp4"), s.file("out.mp4")).exits(2)
	failed := s.reaches("Failed").Status
	contains(s.T, o.stderr, "not a video")
	contains(s.T, failed.Message, "not a video")
	s.Logf("a bad source failed %s after it left the queue", failed.CompletionTime.Sub(failed.StartTime.Time))

	for name, c := range map[string]struct{ video, want string }{
		"preset":  {"codec: h264, preset: quick", `h264 has no preset "quick"`},
		"filter":  {"filter: 'movie=/etc/passwd'", `the filter "movie" is not allowed`},
		"params":  {"codec: hevc, params: csv=/tmp/x", `parameter "csv" is not allowed`},
		"encoder": {"encoder: missing", `no Encoder "missing"`},
	} {
		s.submit(name, "source: %q, outputs: [{url: %q}], recipe: {video: {%s}}", g.prefix+"/a.mp4", g.prefix+"/b.mp4", c.video)
		contains(s.T, s.start("jobs", "watch", name).exits(2).stderr, c.want)
		contains(s.T, s.kubectl("get", "transcode", name, "-o", `jsonpath={.status.conditions[?(@.type=="Failed")].message}`), c.want)
	}
	contains(s.T, s.encode(s.short, s.file("out.mp4"), "--vf", "subtitles=a.srt").exits(2).stderr, `the filter "subtitles" is not allowed`)
	contains(s.T, s.encode(s.short, s.file("out.mp4"), "--pod-cpus", "1500m").exits(2).stderr, "a Pinned pod needs a whole number of CPUs")
	if pods := len(s.podsOf(stage.Plan)) + len(s.podsOf(stage.Encode)); failed.Reason != v1alpha1.ReasonRefused || pods != 1 {
		s.Errorf("reason %s, and %d pods; the bad source takes one, and a bad recipe none", failed.Reason, pods)
	}
}

func testSchema(s *space) {
	const files = "source: pvc://a/a.mp4, outputs: [{url: pvc://a/b.mp4}]"
	create := func(spec string, options ...string) outcome {
		return try(notJSON+"{apiVersion: headroom.dev/v1alpha1, kind: Transcode, metadata: {name: a}, spec: {"+spec+"}}",
			append([]string{"kubectl", "-n", s.name, "apply", "-f", "-"}, options...)...)
	}
	for spec, want := range map[string]string{
		"source: /etc/passwd, outputs: [{url: pvc://a/b.mp4}]":           "write s3://BUCKET/KEY",
		"source: pvc://a/../b/c.mp4, outputs: [{url: pvc://a/b.mp4}]":    "cannot hold . or ..",
		"source: pvc://a/b.mp4, outputs: [{url: pvc://a/b.mp4}]":         "the output is the source",
		files + ", workers: {memory: '1e1.5'}":                           "such as 512Mi",
		files + ", workers: {priorityClassName: system-node-critical}":   "not for transcodes",
		files + ", recipe: {video: {bitrate: 3000000000}}":               "up to 2G",
		files + ", recipe: {video: {preset: '--csv /tmp/x'}}":            "should match",
		files + ", workers: {volumes: [{name: a, hostPath: {path: /}}]}": "unknown field",
	} {
		if o := create(spec, "--dry-run=server"); o.status == 0 || !strings.Contains(o.stderr, want) {
			s.Errorf("%s: want a refusal with %q, got %s", spec, want, o)
		}
	}
	if o := create(files+", recipe: {video: {codec: av1, preset: 8, track: 0}}", "--dry-run=server"); o.status != 0 {
		s.Errorf("a preset that is a number: %s", o)
	}
	if o := create(files + ", workers: {nodeSelector: {none: none}}"); o.status != 0 {
		s.Fatal(o)
	}
	contains(s.T, create(files+", recipe: {video: {crf: 20.5}}").stderr, "the recipe cannot change")
	s.reaches(v1alpha1.ReasonUnschedulable)
}

func testPrivileges(s *space) {
	can := func(what string) bool {
		return try("", append([]string{"kubectl", "auth", "can-i", "-n", s.name, "--as", "system:serviceaccount:" + release + ":" + release}, strings.Fields(what)...)...).status == 0
	}
	if !can("create jobs") {
		s.Fatal("the controller cannot create Jobs, so its refusals below prove nothing")
	}
	for _, what := range []string{"get secrets", "list secrets", "create pods", "get pods --subresource log", "create encoders", "patch nodes"} {
		if can(what) {
			s.Errorf("the controller can %s", what)
		}
	}
}

// testObstacles changes one Transcode's spec from obstacle to obstacle, while a terminal watches.
func testObstacles(s *space) {
	const files = "source: s3://none/a.mp4, outputs: [{url: s3://none/b.mp4}], "
	s.submit("a", files+"s3: {secretName: missing}")
	watch := s.start("jobs", "watch")
	watch.says(`secret "missing" not found`)
	s.submit("a", files+"s3: {secretName: missing, serviceAccountName: nobody}, workers: {queueName: night}")
	watch.says(`serviceaccount "nobody" not found`)
	// This is what Kueue does to a Job with its label.
	job := strings.TrimSpace(s.kubectl("get", "jobs", "-l", "kueue.x-k8s.io/queue-name=night", "-o", "name"))
	s.kubectl("patch", job, "-p", `{"spec": {"suspend": true}}`)
	watch.says("until Kueue admits it from the queue night")
	s.kubectl("delete", "transcode", "a", "--wait=false")
	contains(s.T, watch.exits(1).stderr, "was cancelled")

	// Nothing listens at that address, on any node.
	s.apply(`{apiVersion: headroom.dev/v1alpha1, kind: Encoder, metadata: {name: %s}, spec: {codec: h264, ffmpegEncoder: libx264, image: "127.0.0.1:1/none:1"}}`, s.name)
	s.Cleanup(func() { s.kubectl("delete", "encoder", s.name) })
	s.submit("b", files+"recipe: {video: {encoder: %s}}", s.name)
	contains(s.T, s.reaches(v1alpha1.ReasonImageNotPulled).Status.Message, "127.0.0.1:1/none:1")
}
