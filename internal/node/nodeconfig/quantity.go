package nodeconfig

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// sizeText bounds a quantity, since the library works out any power of ten that it is given.
var sizeText = regexp.MustCompile(`^[\d.]{1,20}([kMGT]|[KMGT]i|[eE]\d\d?)?$`)

// ParseBytes reads an amount of memory as Kubernetes writes it.
func ParseBytes(text string) (int64, error) {
	if sizeText.MatchString(text) {
		if q, err := resource.ParseQuantity(text); err == nil && q.CmpInt64(1<<50) <= 0 {
			return q.Value(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 512Mi, 8Gi or 8G", text)
}

// ReservedCPUCount is how many CPUs the kubelet reserves when it is not told which.
func (c Config) ReservedCPUCount() int {
	var sum resource.Quantity
	for _, text := range []string{c.KubeReserved["cpu"], c.SystemReserved["cpu"]} {
		if sizeText.MatchString(strings.TrimSuffix(text, "m")) {
			amount, _ := resource.ParseQuantity(text)
			sum.Add(amount)
		}
	}
	return int(sum.Value())
}

// bytesText is the shorter spelling, so that 8G does not come back as 7812500Ki.
func bytesText(n int64) string {
	binary, decimal := resource.NewQuantity(n, resource.BinarySI).String(), resource.NewQuantity(n, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}
