package style

import (
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// layers are the packages under internal/, in the order of docs/architecture.md. One may import only those before it.
var layers = strings.Fields(`
	registry mirror config disk tensor safetensors tensorboard
	engine onnx work hub
	video recording dataset prepare
	augment loader
	model measure
	rundir train
	exchange
	encoder
	evaluate pretrain
	page ablate report learn index output bench demo doctor`)

// layerOf gives the place of a folder of the module. The root and cmd/cate, the two fronts, come last.
func layerOf(t *testing.T, folder string) int {
	rest, internal := strings.CutPrefix(folder, "internal/")
	if !internal {
		return len(layers)
	}
	name, _, _ := strings.Cut(rest, "/")
	require.Contains(t, layers, name)
	return slices.Index(layers, name)
}

func imports(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

func TestPackagesImportInOneDirection(t *testing.T) {
	_, files := sources(t)
	for name, file := range files {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		own := layerOf(t, path.Dir(name))
		for _, imported := range imports(file) {
			if folder, ours := strings.CutPrefix(imported, "cate/"); ours {
				require.LessOrEqual(t, layerOf(t, folder), own, "%s imports %s", name, imported)
			}
			if own == len(layers) {
				require.NotContains(t, imported, "gomlx", "%s is a front, and builds no graphs", name)
			}
		}
	}
}

// An alias, or a field of an internal type, would hide its own fields from `go doc`.
func TestThePublicAPINamesNoInternalType(t *testing.T) {
	positions, files := sources(t)
	for name, file := range files {
		if path.Dir(name) != "." || strings.HasSuffix(name, "_test.go") {
			continue
		}
		ast.FileExports(file)
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				n.Body = nil
			case *ast.ValueSpec:
				n.Values = nil
			case *ast.SelectorExpr:
				from := n.X.(*ast.Ident).Name
				require.NotContains(t, layers, from, positions.Position(n.Pos()))
			}
		}
	}
}
