// The names of models on the hub.

package hub

import (
	"regexp"
	"strings"

	"cate/internal/work"
)

const (
	scheme     = "hf://"
	mainBranch = "main"
)

var (
	repoPattern     = regexp.MustCompile(`^\w([\w.-]{0,94}\w)?/\w([\w.-]{0,94}\w)?$`)
	revisionPattern = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*$`)
	commitPattern   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// IsName reports whether text is meant as a model on the hub, and not as a path.
func IsName(text string) bool { return strings.HasPrefix(text, scheme) }

// IsRepo reports whether text has the form OWNER/NAME. Two hyphens would be ambiguous in the cache's folder names.
func IsRepo(text string) bool {
	return repoPattern.MatchString(text) && !strings.Contains(text, "..") && !strings.Contains(text, "--")
}

// parse splits hf://OWNER/NAME[@REVISION]. Both parts are safe to put in a path.
func parse(name string) (repo, revision string, err error) {
	repo, revision, stated := strings.Cut(strings.TrimPrefix(name, scheme), "@")
	repo = strings.TrimSuffix(repo, "/")
	switch {
	case !IsName(name) || !IsRepo(repo):
		return "", "", work.Usagef("%q is not hf://OWNER/NAME[@REVISION], in letters, digits and _-.", name)
	case !stated:
		return repo, mainBranch, nil
	case !revisionPattern.MatchString(revision) || strings.Contains(revision, ".."):
		return "", "", work.Usagef("%q has no branch, tag or commit after its @", name)
	}
	return repo, revision, nil
}
