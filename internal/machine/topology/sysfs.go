package topology

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
)

// sysfs reads attributes, any of which a kernel or a hypervisor may leave out.
type sysfs struct{ root fs.FS }

func (sys sysfs) text(name string) string {
	data, _ := fs.ReadFile(sys.root, name)
	return strings.Trim(string(data), " \n\x00")
}

// number is an attribute in decimal, or in hexadecimal after 0x.
func (sys sysfs) number(name string, otherwise int) int {
	n, err := strconv.ParseInt(sys.text(name), 0, strconv.IntSize)
	if err != nil {
		return otherwise
	}
	return int(n)
}

// names lists a directory in lexical order.
func (sys sysfs) names(dir string) []string {
	entries, _ := fs.ReadDir(sys.root, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func (sys sysfs) link(name string) string {
	target, _ := fs.ReadLink(sys.root, name)
	return target
}

// numbered lists the n of the entries in dir that are named prefix followed by n.
func (sys sysfs) numbered(dir, prefix string) []int {
	var numbers []int
	for _, name := range sys.names(dir) {
		if digits, ok := strings.CutPrefix(name, prefix); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

// cpus reads a CPU list, or else a hexadecimal mask, which is all that old kernels have.
func (sys sysfs) cpus(list, mask string) cpuset.CPUSet {
	if set, err := ParseCPUs(sys.text(list)); err == nil && !set.IsEmpty() {
		return set
	}
	var ids []int
	digits := strings.ReplaceAll(sys.text(mask), ",", "")
	for i := range len(digits) {
		nibble, _ := strconv.ParseUint(digits[len(digits)-1-i:][:1], 16, 4)
		for bit := range 4 {
			if nibble>>bit&1 == 1 {
				ids = append(ids, 4*i+bit)
			}
		}
	}
	return cpuset.New(ids...)
}

// No kernel has a CPU number of five digits.
var longNumber = regexp.MustCompile(`\d{5}`)

// ParseCPUs reads a CPU list such as 0-7,16-23. It bounds the numbers, since a range is expanded as it is read.
func ParseCPUs(text string) (cpuset.CPUSet, error) {
	if !longNumber.MatchString(text) {
		if cpus, err := cpuset.Parse(text); err == nil {
			return cpus, nil
		}
	}
	return cpuset.CPUSet{}, fmt.Errorf("%q is not a list of CPU numbers, such as 0-7,16-23", text)
}

// CPUsText is a list for a sentence, such as "CPUs 0-7".
func CPUsText(cpus cpuset.CPUSet) string {
	if cpus.Size() == 1 {
		return "CPU " + cpus.String()
	}
	return "CPUs " + cpus.String()
}
