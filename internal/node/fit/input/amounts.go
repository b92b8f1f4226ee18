package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/internal/node/fit"
	"headroom/internal/text/spelling"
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

// AddAmounts reads a list such as cpu=500m,memory=2Gi into amounts that have none of its resources yet.
func AddAmounts(all fit.Amounts, text string) error {
	for _, pair := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		key, value, both := strings.Cut(pair, "=")
		if !both {
			return fmt.Errorf("%q has no amount; write the list like cpu=1.5,memory=2Gi", pair)
		}
		if !strings.ContainsAny(key, "/-") {
			key = strings.ToLower(key)
		}
		name := corev1.ResourceName(key)
		if _, given := all[name]; given {
			return fmt.Errorf("%s is given twice; keep one", key)
		} else if err := checkResource(key); err != nil {
			return err
		}
		var err error
		if all[name], err = parseAmount(name, value); err != nil {
			return err
		}
	}
	return nil
}

// parseAmount refuses what Kubernetes would take and nobody means, such as a CPU in Gi.
func parseAmount(name corev1.ResourceName, text string) (int64, error) {
	number := text
	if fit.InBytes(name) {
		number = strings.TrimSuffix(text, "B")
	}
	q, err := parseQuantity(number)
	amount := fit.Amount(name, q)
	switch {
	case name == fit.CPU && (err != nil || strings.ContainsAny(text, "kKMGTP")):
		return 0, fmt.Errorf("cpu=%s is not a number of CPUs, such as 2, 0.5 or 500m", text)
	case err != nil:
		return 0, err
	case fit.InBytes(name) && amount > 0 && amount < 1e6:
		return 0, fmt.Errorf("%s=%s is less than a megabyte; give it a unit, such as Mi or Gi", name, text)
	}
	return amount, checkWhole(name, q)
}

// checkWhole refuses a part of a device, as the API server does. A count would round it up.
func checkWhole(name corev1.ResourceName, q resource.Quantity) error {
	if name != fit.CPU && !fit.InBytes(name) && name != corev1.ResourceStorage && q.CmpInt64(q.Value()) != 0 {
		return fmt.Errorf("%s takes a whole number, not %s", name, q.AsDec())
	}
	return nil
}
