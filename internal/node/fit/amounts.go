package fit

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
)

// The resources that every pod has to do with.
const (
	CPU    = corev1.ResourceCPU
	Memory = corev1.ResourceMemory
	Pods   = corev1.ResourcePods
)

// Amounts are in the scheduler's units: thousandths of a CPU, and whole ones of all else.
type Amounts map[corev1.ResourceName]int64

// Amount puts a quantity in those units.
func Amount(name corev1.ResourceName, q resource.Quantity) int64 {
	if name == CPU {
		return q.MilliValue()
	}
	return q.Value()
}

// Quantity is the reverse of Amount.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	switch {
	case name == CPU:
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	case InBytes(name):
		return *resource.NewQuantity(amount, resource.BinarySI)
	}
	return *resource.NewQuantity(amount, resource.DecimalSI)
}

// InBytes reports whether a resource is counted in bytes.
func InBytes(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), "memory") || name == corev1.ResourceEphemeralStorage || hugePages(name)
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Text spells an amount for reading. Bytes are rounded.
func Text(name corev1.ResourceName, amount int64) string {
	if size := math.Abs(float64(amount)); InBytes(name) && size >= 1<<20 {
		if size >= 100<<30 || size >= 1<<30 && amount%(1<<28) == 0 {
			return strconv.FormatFloat(math.Round(float64(amount)/(1<<30)*100)/100, 'f', -1, 64) + "Gi"
		}
		return fmt.Sprintf("%.0fMi", float64(amount)/(1<<20))
	}
	q := Quantity(name, amount)
	return q.String()
}

func amounts(list corev1.ResourceList) Amounts {
	a := Amounts{}
	for name, q := range list {
		a[name] = Amount(name, q)
	}
	return a
}

// List is the amounts as the API has them.
func (a Amounts) List() corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range a {
		list[name] = Quantity(name, amount)
	}
	return list
}

// String is the amounts for reading, such as "cpu 500m, memory 2Gi". It leaves out zeroes, and the count of pods.
func (a Amounts) String() string {
	var texts []string
	for _, name := range Names(a) {
		if a[name] != 0 && name != Pods {
			texts = append(texts, string(name)+" "+Text(name, a[name]))
		}
	}
	return cmp.Or(strings.Join(texts, ", "), "nothing")
}

func (a Amounts) add(other Amounts) {
	for name, amount := range other {
		a[name] += amount
	}
}

// requests is the scheduler's own sum over init containers, sidecars, pod-level resources and overhead.
func requests(pod *corev1.Pod) Amounts {
	a := amounts(helpers.PodRequests(pod, helpers.PodResourcesOptions{UseStatusResources: true}))
	a[Pods] = 1
	return a
}
