package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheAPIsRecipeIsCurrent(t *testing.T) {
	t.Chdir("../..")
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(target); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is not what %s gives (%v); run make generate", target, source, err)
	}
}
