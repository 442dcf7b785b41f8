// Folders in the hub's layout that the user names.

package hub

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// lfsPointer starts the few lines that Git keeps in place of a large file.
const lfsPointer = "version https://git-lfs.github.com/spec/"

// IsFolder reports whether dir is in the hub's layout: a model's files, or its folder in the cache.
func IsFolder(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ConfigFile))
	return err == nil || len(cache(dir).commits()) > 0
}

// Local gives the folder that has the files of dir, which is in the hub's layout. It verifies those that are links
// into a cache, and never asks the hub.
func Local(dir string) (string, error) {
	if c := cache(dir); len(c.commits()) > 0 {
		commit, err := c.onlyChoice()
		if err != nil {
			return "", err
		}
		dir = c.snapshot(commit).dir()
	}
	for _, file := range Files {
		if file == pickleFile && isFile(filepath.Join(dir, safetensorsFile)) {
			continue // it is not read
		}
		if err := CheckFile(filepath.Join(dir, file)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func (c cache) commits() (commits []string) {
	entries, _ := os.ReadDir(c.path("snapshots"))
	for _, entry := range entries {
		if commitPattern.MatchString(entry.Name()) {
			commits = append(commits, entry.Name())
		}
	}
	return commits
}

// onlyChoice is the commit of the main branch, or else the only one.
func (c cache) onlyChoice() (string, error) {
	if commit := c.commitOf(mainBranch); commit != "" {
		return commit, nil
	}
	commits := c.commits()
	if len(commits) > 1 {
		return "", fmt.Errorf("%s has %d commits and no main branch: name one of its snapshots", c, len(commits))
	}
	return commits[0], nil
}

// CheckFile refuses a pointer of Git LFS, and a link to a blob that is missing or altered. Any other path passes.
func CheckFile(path string) error {
	hash := linkedHash(path)
	if !isFile(path) {
		if hash != "" {
			return fmt.Errorf("%s is a link to a blob that is missing: copy a snapshot with `cp -rL`", path)
		}
		return nil
	}
	if isPointer(path) {
		return fmt.Errorf("%s is only a pointer of Git LFS: run `git lfs pull` in its folder", path)
	}
	if err := verify(path, hash); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func isPointer(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(lfsPointer))))
	return strings.HasPrefix(string(start), lfsPointer)
}
