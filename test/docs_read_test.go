package test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"headroom/test/testenv"
)

// excerpt is a part of a page. Its place is FILE:LINE.
type excerpt struct{ place, text string }

// manualPage is what can be checked of a Markdown file.
type manualPage struct {
	path string
	// scripts are its blocks of commands, and spans the code within its lines.
	scripts, spans, links []excerpt
	anchors               map[string]bool
}

// readManual reads the README and all below docs.
func readManual(t *testing.T) (pages []manualPage) {
	root := os.DirFS(testenv.Root())
	for _, top := range []string{"README.md", "docs"} {
		if err := fs.WalkDir(root, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".md") {
				return err
			}
			source, err := fs.ReadFile(root, path)
			pages = append(pages, readPage(path, source))
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func readPage(path string, source []byte) manualPage {
	p := manualPage{path: path, anchors: map[string]bool{}}
	at := func(n ast.Node, text string) excerpt {
		for n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			if n = n.Parent(); n == nil {
				return excerpt{path, text}
			}
		}
		return excerpt{fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:n.Lines().At(0).Start], []byte("\n"))), text}
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			language := ""
			if fenced, ok := n.(*ast.FencedCodeBlock); ok {
				language = string(fenced.Language(source))
			}
			if script := commandsIn(language, string(n.Lines().Value(source))); script != "" {
				p.scripts = append(p.scripts, at(n, script))
			}
		case *ast.CodeSpan:
			p.spans = append(p.spans, at(n, strings.Join(strings.Fields(plainText(n, source)), " ")))
		case *ast.Link:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.Image:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.Heading:
			// GitHub numbers those that come again.
			slug := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(plainText(n, source)), ""), " ", "-")
			anchor := slug
			for i := 1; p.anchors[anchor]; i++ {
				anchor = fmt.Sprintf("%s-%d", slug, i)
			}
			p.anchors[anchor] = true
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plainText(n ast.Node, source []byte) (all string) {
	if leaf, ok := n.(*ast.Text); ok {
		return string(leaf.Segment.Value(source))
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all += plainText(child, source)
	}
	return all
}

var (
	prompted = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*\n?)`)
	// A script starts with a program or a variable, in ASCII. YAML, a message and a drawing do not.
	scriptStart = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:\w+=|[a-z./][\w./+-]*(?: [ -~]*)?(?:\n|\z))`)
)

// commandsIn gives the commands of a block: those after a $ where it also shows their output, or else all of it or none.
func commandsIn(language, block string) (script string) {
	switch language {
	case "", "sh", "bash", "shell", "console":
	default:
		return ""
	}
	for _, match := range prompted.FindAllStringSubmatch(block, -1) {
		script += match[1]
	}
	if script == "" && (language != "" || scriptStart.MatchString(block)) {
		return block
	}
	return script
}

// alternatives are a synopsis's, as in bash|zsh. A pipe has spaces around it.
var alternatives = regexp.MustCompile(`(\w)(?:\\?\|[\w:/.-]+)+`)

// calls gives the words of each program that a script runs, without sudo and the like. A variable that it has not set stands for itself.
func calls(script string) (all [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(alternatives.ReplaceAllString(script, "$1")), "")
	if err != nil {
		return nil, err
	}
	variables := map[string]string{"IFS": " \t\n"}
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if value, set := variables[name]; set {
				return value
			}
			return strings.ToUpper(name)
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "OUTPUT"); return err },
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		if !ok || err != nil {
			return err == nil
		}
		for _, set := range call.Assigns {
			variables[set.Name.Value], _ = expand.Literal(config, set.Value) // an empty one has no word
		}
		var words []string
		words, err = expand.Fields(config, call.Args...)
		for len(words) > 1 && wrapper.MatchString(words[0]) {
			words = words[1:]
		}
		if len(words) > 0 {
			all = append(all, words)
		}
		return true
	})
	return all, err
}

var wrapper = regexp.MustCompile(`^(sudo|env|time|exec|-E|\w+=.*)$`)
