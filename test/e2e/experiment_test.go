//go:build e2e && unix

package e2e

import (
	"cmp"
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"strings"

	"headroom/test/testenv"
)

// experiment runs a study, and gives a function that reads its results by row and column.
func (s *space) experiment(study string, rows int) (log string, cell func(row int, column string) string) {
	s.Helper()
	write(s.T, s.file("study.yaml"), "rounds: 1\nwarmups: 0\n"+study)
	log = s.start("experiment", "run", s.file("study.yaml"), "-o", s.file("out"), "--set", "cluster.image="+cmp.Or(os.Getenv("E2E_IMAGE"), "headroom:dev")).exits(0).stderr
	table, err := csv.NewReader(strings.NewReader(read(s.T, s.file("out/results.csv")))).ReadAll()
	if err != nil || len(table) != rows+1 {
		s.Fatalf("%v in %q", err, table)
	}
	if left := s.kubectl("get", "pods,deployments,secrets", "-o", "name"); left != "" {
		s.Errorf("the run left\n%s", left)
	}
	return log, func(row int, column string) string { return table[row+1][slices.Index(table[0], column)] }
}

func testExperiment(s *space) {
	log, cell := s.experiment(`
encode:
  command: ffmpeg -v error -y -i {input} -threads {threads} -preset ultrafast {output}
  sources: `+s.short+`
factors: {where: cluster, cpus: 0.1, concurrency: [2, 9000], threads: 1}`, 3)
	contains(s.T, log, "cannot run concurrency 9000: there is room for")
	for _, job := range []int{1, 2} {
		if throttled, _ := strconv.ParseFloat(cell(job, "throttled_seconds"), 64); cell(job, "frames") != "50" || throttled == 0 || cell(job, "cpus_used") == "" {
			s.Errorf("the results are\n%s", read(s.T, s.file("out/results.csv")))
		}
	}
	if cell(1, "node") == cell(2, "node") {
		s.Error("both jobs ran on one node")
	}
	contains(s.T, read(s.T, s.file("out/run.json")), `"cluster: kubelet": "v1.`, `"cluster: CPU manager"`, `"cluster: kernel"`)
}

func testExperimentOfAChart(s *space) {
	if !inLab {
		testenv.Missing(s.T, "hack/kube-lab, with its image of Varnish")
	}
	log, cell := s.experiment(`
service:
  chart: `+repository("charts/edge")+`
  url: http://{host}:8080/synthetic/1
  selector: app.kubernetes.io/component=cache
  values:
    origin: {synthetic: true}
    metrics: {enabled: false}
    images: {varnish: {repository: lab/edge, tag: varnish}}
    resources: {requests: {cpu: 50m}, limits: {cpu: "{cpus}", memory: 256Mi}}
load: {duration: 1s, connections: 4}
factors:
  where: cluster
  cpus: 1
  rate: 20
  values: [plain: {}, sriov: {sriov: {resource: example.com/absent}}, misspelt: {replicaz: 1}]`, 3)
	contains(s.T, log, "cannot run values sriov: the chart asks for 1 of", "cannot run values misspelt: helm:")
	if cell(2, "errors") != "0" || cell(2, "hit_rate_percent") != "100" || !strings.Contains(cell(2, "pod"), "edge") || cell(2, "idle_cpu_percent") == "" {
		s.Errorf("the results are\n%s", read(s.T, s.file("out/results.csv")))
	}
}
