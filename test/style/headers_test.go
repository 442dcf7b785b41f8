// Package style checks what no linter does: the order of the packages, and that a statement does one thing.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../.."

// sources parses the module's Go files, by their paths from its root.
func sources(t *testing.T) (*token.FileSet, map[string]*ast.File) {
	positions, files := token.NewFileSet(), map[string]*ast.File{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "scratch"):
			return fs.SkipDir
		case strings.HasSuffix(path, ".go"):
			files[strings.TrimPrefix(path, root+"/")], err = parser.ParseFile(positions, path, nil, 0)
		}
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return positions, files
}

// hidesAnEffect reports whether the statement that opens an if or a switch does more than name a value or fetch an
// error for the condition to test.
func hidesAnEffect(opening ast.Stmt) bool {
	assignment, ok := opening.(*ast.AssignStmt)
	if !ok {
		return opening != nil
	}
	if assignment.Tok == token.DEFINE {
		return false
	}
	last, ok := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	return !ok || last.Name != "err" || len(assignment.Rhs) > 1
}

func TestNoHeaderHidesAnEffect(t *testing.T) {
	positions, files := sources(t)
	for _, file := range files {
		for node := range ast.Preorder(file) {
			var opening ast.Stmt
			switch statement := node.(type) {
			case *ast.IfStmt:
				opening = statement.Init
			case *ast.SwitchStmt:
				opening = statement.Init
			}
			if hidesAnEffect(opening) {
				t.Errorf("%s: give this statement a line of its own", positions.Position(opening.Pos()))
			}
		}
	}
}
