package opt

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/video/recipe"
)

// Parsed stores what a parser makes of a flag.
func Parsed[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

// Optional is Parsed for a target that stays nil unless the flag is given.
func Optional[T any](target **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	}
}

// Listed reads a list with commas. The flag's first use replaces the default, and later ones add to it.
func Listed(target *[]string, parse func(string) (string, error)) func(string) error {
	var given []string
	return func(text string) error {
		for _, word := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
			item, err := parse(word)
			if err != nil {
				return err
			}
			given = append(given, item)
		}
		*target = given
		return nil
	}
}

// Between parses a whole number in a range.
func Between[T int | int32](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || T(n) < least || T(n) > most {
			return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return T(n), nil
	}
}

// ParseWhole is for a number whose range is judged elsewhere, as a recipe's are.
func ParseWhole(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("give a whole number")
	}
	return n, nil
}

// ParseMemory reads bytes as Kubernetes writes them.
func ParseMemory(text string) (int64, error) {
	size, err := nodeconfig.ParseBytes(strings.TrimSuffix(text, "B"))
	if err != nil || size < 1<<20 {
		return 0, errors.New("give a size of at least 1Mi, with its unit, such as 512Mi, 8Gi or 8G")
	}
	return size, nil
}

// ParsePercent takes no bare fraction, since 0.2 could mean 20% or 0.2%.
func ParsePercent(text string) (float64, error) {
	number, signed := strings.CutSuffix(text, "%")
	percent, ok := recipe.ParseDecimal(strings.TrimSpace(number))
	if !ok || percent >= 100 || !signed && percent != 0 && math.Abs(percent) < 1 {
		return 0, errors.New("give a percentage below 100, with its sign, such as 20%")
	}
	return percent, nil
}

// ParseCPUs refuses an empty list.
func ParseCPUs(text string) (cpuset.CPUSet, error) {
	if cpus, err := topology.ParseCPUs(text); err == nil && !cpus.IsEmpty() {
		return cpus, nil
	}
	return cpuset.CPUSet{}, errors.New("give a list of CPU numbers, such as 0-7,16-23")
}
