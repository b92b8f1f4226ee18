package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/internal/fit"
	"headroom/internal/spelling"
)

// quantityText bounds a quantity, since the library works out any power of ten that it is given.
var quantityText = regexp.MustCompile(`^\+?\.?\d[\d.]{0,20}([numkMGTP]|[KMGTP]i|[eE]\+?\d\d?)?$`)

// parseQuantity reads an amount as Kubernetes writes it, of up to 1Pi.
func parseQuantity(text string) (resource.Quantity, error) {
	if quantityText.MatchString(text) {
		if q, err := resource.ParseQuantity(text); err == nil && q.CmpInt64(1<<50) <= 0 {
			return q, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%q is not an amount such as 2, 500m or 4Gi", text)
}

// checkResource refuses a name that Kubernetes would.
func checkResource(name string) error {
	plain := []string{"cpu", "memory", "ephemeral-storage", "pods", "storage"}
	if slices.Contains(plain, name) || strings.Contains(name, "/") ||
		strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) || strings.HasPrefix(name, corev1.ResourceAttachableVolumesPrefix) {
		return nil
	}
	if near := cmp.Or(map[string]string{"mem": "memory", "ram": "memory", "gpu": "nvidia.com/gpu"}[name], spelling.Slip(name, plain)); near != "" {
		return fmt.Errorf("unknown resource %q; did you mean %q?", name, near)
	}
	return fmt.Errorf("unknown resource %q; give cpu, memory, ephemeral-storage, hugepages-SIZE, or a name such as nvidia.com/gpu", name)
}

// ParseAmounts reads a list such as cpu=500m,memory=2Gi.
func ParseAmounts(text string) (fit.Amounts, error) {
	all := fit.Amounts{}
	for _, pair := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		key, value, both := strings.Cut(pair, "=")
		if !both {
			return nil, fmt.Errorf("%q has no amount; write the list like cpu=500m,memory=2Gi", pair)
		}
		if !strings.ContainsAny(key, "/-") {
			key = strings.ToLower(key)
		}
		q, err := parseQuantity(strings.TrimSuffix(value, "B"))
		if err = cmp.Or(checkResource(key), err); err != nil {
			return nil, err
		}
		name := corev1.ResourceName(key)
		if all[name] = fit.Amount(name, q); name == fit.Memory && all[name] > 0 && all[name] < 1<<20 {
			return nil, fmt.Errorf("memory=%s is less than a megabyte; give it a unit, such as Mi or Gi", value)
		}
	}
	return all, nil
}
