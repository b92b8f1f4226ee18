package setting

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"headroom/internal/video/codec"
)

var otherSpellings = OtherSpellings()

// OtherSpellings gives the flag of encode that each name from ffmpeg or from a recipe file stands for.
func OtherSpellings() map[string]string {
	flags := map[string]string{}
	for _, s := range settings {
		for _, spelling := range s.Spellings {
			flags[spelling] = s.Flag
		}
	}
	return flags
}

// Normalize lets a flag be written with underscores, or by its name in ffmpeg or in a recipe file.
func Normalize(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.ReplaceAll(name, "_", "-")
	return pflag.NormalizedName(cmp.Or(otherSpellings[name], name))
}

// Respell gives a second dash to the options that ffmpeg writes with one: -crf, -c:v, -pix_fmt.
// An unknown one gets it too, so that the error names it whole and not by its first letter.
func Respell(args []string, flags *pflag.FlagSet) []string {
	spelled := make([]string, 0, len(args))
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, _, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if arg == "--" {
			return append(spelled, args[i:]...)
		}
		var flag *pflag.Flag
		switch {
		case !strings.HasPrefix(arg, "-"):
		case arg == "-an":
			arg = "--audio-codec=none"
		case arg == "-t":
			arg, flag = "--duration", flags.Lookup("duration")
		case arg == "-sn":
			arg = "--subtitles=none"
		case len(name) == 1:
			flag = flags.ShorthandLookup(name)
		default:
			flag = flags.Lookup(name)
			if len(name) > 1 && arg[1] != '-' && (flag != nil || flags.ShorthandLookup(name[:1]) == nil) {
				arg = "-" + arg
			}
		}
		spelled = append(spelled, arg)
		if flag != nil && flag.NoOptDefVal == "" && !joined && i+1 < len(args) {
			i++
			spelled = append(spelled, args[i]) // a value, whatever it looks like
		}
	}
	return spelled
}

// paramsOf gives the codec that each of ffmpeg's spellings of --params is for.
var paramsOf = map[string]*codec.Codec{"--x264-params": codec.H264, "--x265-params": codec.HEVC, "--svtav1-params": codec.AV1}

// CheckParams keeps one encoder's parameters from another, which may know the same keys. The flags have been read from args.
func CheckParams(args []string, flags *pflag.FlagSet) error {
	if strings.EqualFold(flags.Lookup("codec").Value.String(), codec.Copy.Name) { // for which the recipe refuses all parameters
		return nil
	}
	chosen, err := codec.Find(cmp.Or(flags.Lookup("codec").Value.String(), codec.H264.Name))
	if err != nil || flags.Lookup("encoder").Value.String() != "" {
		return err
	}
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if meant := paramsOf[name]; meant != nil && meant != chosen {
			return fmt.Errorf("%s is for %s; pass --codec %[2]s, or give %s's own with --params", name[1:], meant.Name, chosen.Name)
		}
	}
	return nil
}
