package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/disk"
)

// folderWith makes a folder of files, each given as "name" or "name=contents".
func folderWith(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		name, contents, _ := strings.Cut(file, "=")
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o666))
	}
	return dir
}

func listWith(t testing.TB, contents string, files ...string) string {
	t.Helper()
	return filepath.Join(folderWith(t, append(files, "list.csv="+contents)...), "list.csv")
}

func mustOpen(t testing.TB, path string, o Options) *Set {
	t.Helper()
	s, err := Open(path, o)
	require.NoError(t, err)
	return s
}

func copyFile(t testing.TB, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, disk.WriteBytes(to, data))
}

// labelled gives each item as "name:class".
func labelled(s *Set) []string {
	var all []string
	for _, it := range s.Items {
		all = append(all, fmt.Sprintf("%s:%s", it.Name, s.ClassOf(it)))
	}
	return all
}

func names(items []Item) []string {
	var all []string
	for _, it := range items {
		all = append(all, it.Name)
	}
	return all
}

func inSplit(s *Set, split Split) []string {
	var all []string
	for _, it := range s.Items {
		if it.Split == split {
			all = append(all, it.Name)
		}
	}
	return all
}
