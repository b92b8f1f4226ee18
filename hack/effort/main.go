// Effort searches for the encoder settings behind --effort. docs/design/development.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"headroom/hack/score"
	"headroom/internal/video/codec"
)

var (
	name    = flag.String("codec", "h264", "the codec")
	encoder = flag.String("ffmpeg", "ffmpeg", "the ffmpeg whose encoder is tuned")
	scorer  = flag.String("scorer", ".tools/vmaf/ffmpeg", "an ffmpeg with libvmaf")
	media   = flag.String("media", "../shared/media", "the directory of the clips")
	dir     = flag.String("dir", ".bench/effort", "where decoded clips and the outcome of each trial are kept")
	set     = flag.String("set", "tune", "the clips: tune or validate")
	only    = flag.String("only", "", "the names of the only clips to use, with commas between")
	from    = flag.String("from", "", "the setting that the arguments change, as key=value:key=value")
	price   = flag.Float64("price", 0.25, "the share of bits that e times the speed is worth")
	rounds  = flag.Int("rounds", 0, "how often to take the changes that pay, and try the rest again")
	at      = flag.String("at", "middle", "the CRFs to judge at: default, middle (a step above it) or all (those and a second step)")
	again   = flag.Bool("again", false, "time anew what was tried before")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "effort:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	c, err := codec.Find(*name)
	if err != nil {
		return err
	}
	clips := slices.DeleteFunc(sets[*set], func(c clip) bool { return *only != "" && !slices.Contains(strings.Split(*only, ","), c.name) })
	if len(clips) == 0 {
		return errors.New("no clip is left; -set is tune or validate, and clips.go has the names for -only")
	}
	if err := os.MkdirAll(*dir, 0o777); err != nil {
		return err
	}
	l, err := openLab(ctx, c, clips)
	if err != nil {
		return err
	}
	defer l.journal.Close()
	var changes []setting
	for _, arg := range flag.Args() {
		changes = append(changes, setting(arg))
	}
	fmt.Printf("%s %s\n%s\n", c.Encoder, l.version, heading)
	return l.search(ctx, setting(*from).with(""), changes)
}

// try judges a setting, and each change to it, the best first.
func (l *lab) try(ctx context.Context, centre setting, changes []setting) (verdict, []verdict, error) {
	all := score.CRFs(l.codec)
	crfs := map[string][]float64{"default": all[1:2], "middle": all[2:3], "all": all[1:]}[*at]
	if crfs == nil {
		return verdict{}, nil, errors.New("-at is default, middle or all")
	}
	var settings []setting
	for _, change := range changes {
		settings = append(settings, centre.with(change))
	}
	for _, crf := range all {
		if !slices.Contains(crfs, crf) {
			if err := l.run(ctx, crf, "", []setting{""}); err != nil {
				return verdict{}, nil, err
			}
			continue
		}
		if centre != "" {
			if err := l.run(ctx, crf, "", []setting{centre}); err != nil {
				return verdict{}, nil, err
			}
		}
		if err := l.run(ctx, crf, centre, append(settings, centre)); err != nil {
			return verdict{}, nil, err
		}
	}
	var verdicts []verdict
	for i, s := range settings {
		v := l.judge(s, crfs)
		v.setting = changes[i]
		verdicts = append(verdicts, v)
	}
	slices.SortFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.cost(*price), b.cost(*price)) })
	return l.judge(centre, crfs), verdicts, nil
}

// search is a descent: each round takes together the changes that pay alone, one for each key.
func (l *lab) search(ctx context.Context, centre setting, changes []setting) error {
	for round := 0; ; round++ {
		now, verdicts, err := l.try(ctx, centre, changes)
		if err != nil {
			return err
		}
		fmt.Println(now.row(centre))
		var paying setting
		for _, v := range verdicts {
			gain := now.cost(*price) - v.cost(*price)
			fmt.Printf("%s (%+.1f)\n", v.row("  "+v.setting), 100*gain)
			if gain > 0.005 {
				paying = v.setting.with(paying)
			}
		}
		if round == *rounds || paying == "" {
			return nil
		}
		centre = centre.with(paying)
	}
}
