package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// inEmptyFolder also gives the test an empty cache.
func inEmptyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CATE_CACHE", t.TempDir())
}

func table(path string) Output { return Output{Path: path, Kind: "predict"} }

func forced(path string) Output { return Output{Path: path, Kind: "predict", Force: true} }

func fixed(text string) func(io.Writer) error { return Bytes([]byte(text)) }

func put(t *testing.T, path, text string) {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

// requireFolder wants these names and contents in the working folder, and nothing else.
func requireFolder(t *testing.T, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	got := map[string]string{}
	for _, e := range entries {
		text, _ := os.ReadFile(e.Name()) // a folder has none
		got[e.Name()] = string(text)
	}
	require.Equal(t, want, got)
}

func requireRefusal(t *testing.T, o Output, reason string) {
	t.Helper()
	for _, err := range []error{o.Check(), o.Write(fixed("refused"))} {
		require.ErrorIs(t, err, fs.ErrExist)
		require.ErrorContains(t, err, o.Path+" would be replaced, and "+reason)
	}
}

const notOwn = "is not the unchanged output of an earlier `cate predict`"

func TestAnOutputReplacesOnlyItsOwnKindUnchanged(t *testing.T) {
	inEmptyFolder(t)
	put(t, "empty", "")
	for _, path := range []string{"own", "own", "empty", "edited"} {
		require.NoError(t, table(path).Check())
		require.NoError(t, table(path).Write(fixed("cat")))
	}
	written, err := os.Stat("edited")
	require.NoError(t, err)
	put(t, "edited", "dog")
	require.NoError(t, os.Chtimes("edited", written.ModTime(), written.ModTime()))
	put(t, "foreign", "mine")
	require.NoError(t, Output{Path: "other", Kind: "embed"}.Write(fixed("rows")))
	for _, path := range []string{"edited", "foreign", "other"} {
		requireRefusal(t, table(path), notOwn)
	}
	requireFolder(t, map[string]string{
		"own": "cat", "empty": "cat", "edited": "dog", "foreign": "mine", "other": "rows",
	})

	require.NoError(t, forced("edited").Write(fixed("forced")))
	require.NoError(t, table("edited").Write(fixed("and own again")))
}

func TestMovedAndCopiedOutputsAndAClearedCache(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, table("first").Write(fixed("cat")))
	require.NoError(t, os.Rename("first", "moved"))
	put(t, "copy", "cat")
	require.NoError(t, CheckTogether(table("moved"), table("copy")))

	t.Setenv("CATE_CACHE", "copy/cache") // which is empty, and cannot be written
	requireRefusal(t, table("copy"), notOwn)
	require.NoError(t, table("later").Write(fixed("dog")))
	if err := unix.Setxattr("copy", "user.test", []byte("1"), 0); err != nil {
		requireRefusal(t, table("moved"), notOwn)
		requireRefusal(t, table("later"), notOwn)
	} else {
		require.NoError(t, CheckTogether(table("moved"), table("later")))
	}
}

// The name is the SHA-256 of "predict\0cat". Later releases must go on reading it.
func TestReceiptsOfVersion1(t *testing.T) {
	inEmptyFolder(t)
	const stored = "outputs.v1/2da8f8ffe8e4d14f09bf327174815d31d166f15b88d1c72da280a10e793722e1"
	require.NoError(t, WriteBytes(filepath.Join(os.Getenv("CATE_CACHE"), stored), nil))
	put(t, "out", "cat")
	require.NoError(t, table("out").Check())
}

func TestAChangeDuringTheWorkIsKept(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, WriteTogether(table("rows").With(fixed("1")), table("names").With(fixed("a"))))
	for _, path := range []string{"names", "new"} {
		editMeanwhile := func(w io.Writer) error {
			put(t, path, "corrected")
			return fixed("b")(w)
		}
		err := WriteTogether(table("rows").With(fixed("2")), table(path).With(editMeanwhile))
		require.ErrorIs(t, err, fs.ErrExist)
	}
	requireFolder(t, map[string]string{"rows": "1", "names": "corrected", "new": "corrected"})
}

func TestOutputsAreReplacedTogetherOrNotAtAll(t *testing.T) {
	inEmptyFolder(t)
	rows, names := table("rows"), table("names")
	require.NoError(t, WriteTogether(rows.With(fixed("1")), names.With(fixed("a"))))
	earlier := map[string]string{"rows": "1", "names": "a"}

	full := func(io.Writer) error { return syscall.ENOSPC }
	require.EqualError(t, WriteTogether(rows.With(fixed("2")), names.With(full)),
		"cannot write names: no space left on device")
	requireFolder(t, earlier)

	failTheLastRename := func(w io.Writer) error {
		drafts, err := filepath.Glob(draftPrefix + "*/new")
		require.NoError(t, err)
		require.Len(t, drafts, 2)
		for _, path := range drafts {
			if text, _ := os.ReadFile(path); string(text) == "b" {
				return errors.Join(os.Remove(path), fixed("x")(w))
			}
		}
		return errors.New("the names have no draft")
	}
	err := WriteTogether(rows.With(fixed("2")), names.With(fixed("b")), table(os.DevNull).With(failTheLastRename))
	require.EqualError(t, err, "cannot write names: no such file or directory")
	requireFolder(t, earlier)

	require.NoError(t, WriteTogether(rows.With(fixed("2")), names.With(fixed("b"))))
	requireFolder(t, map[string]string{"rows": "2", "names": "b"})
}

func TestLinksAreFollowedAndKept(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, os.MkdirAll("deep/er", 0o777))
	for link, target := range map[string]string{
		"short": "deep/er", "deep/er/link": "../target", "link": "short/link", "foreign": "mine", "loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	for _, text := range []string{"to nothing yet", "to an output"} {
		require.NoError(t, table("link").Write(fixed(text)))
		written, err := os.ReadFile("deep/target")
		require.NoError(t, err)
		require.Equal(t, text, string(written))
	}
	put(t, "mine", "mine")
	requireRefusal(t, table("foreign"), notOwn)
	require.ErrorIs(t, forced("loop").Check(), syscall.ELOOP)
	for _, path := range []string{"deep", "short"} {
		require.ErrorContains(t, forced(path).Write(fixed("x")), "it is a folder")
	}
}

func TestPermissionsAreHeededAndKept(t *testing.T) {
	inEmptyFolder(t)
	mode := func() fs.FileMode {
		info, err := os.Stat("out")
		require.NoError(t, err)
		return info.Mode()
	}
	require.NoError(t, table("out").Write(fixed("1")))
	require.NoError(t, os.Chmod("out", 0o600))
	require.NoError(t, table("out").Write(fixed("2")))
	require.EqualValues(t, 0o600, mode())

	require.NoError(t, os.Chmod("out", 0o444))
	requireRefusal(t, table("out"), "is read-only")
	require.NoError(t, forced("out").Write(fixed("3")))
	require.EqualValues(t, 0o444, mode())
	requireFolder(t, map[string]string{"out": "3"})
}

func TestStreamsAreWrittenInto(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, unix.Mkfifo("pipe", 0o666))
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	log, err := os.Create("log")
	require.NoError(t, err)
	defer log.Close()
	_, _ = log.WriteString("before ")
	for _, path := range []string{"pipe", os.DevNull, fmt.Sprint("/dev/fd/", log.Fd())} {
		require.True(t, table(path).Suits(".csv"))
		require.False(t, IsStandardOutput(path))
		require.NoError(t, table(path).Check())
		require.NoError(t, table(path).Write(fixed("rows")))
	}
	_, _ = log.WriteString(" after")
	piped, err := io.ReadAll(pipe)
	require.NoError(t, err)
	require.Equal(t, "rows", string(piped))
	require.NoError(t, os.Remove("pipe"))
	requireFolder(t, map[string]string{"log": "before rows after"})
	require.False(t, table("log").Suits(".csv"))
	require.True(t, IsStandardOutput("/dev/stdout"))
}

func TestCheckFindsFaultsAndLeavesNothing(t *testing.T) {
	inEmptyFolder(t)
	put(t, "file", "mine")
	require.NoError(t, table("new/folders/out").Check())
	require.EqualError(t, table("file/below/out").Check(), "cannot write file/below/out: not a directory")
	for _, dir := range []string{".", "new"} {
		require.ErrorIs(t, table(filepath.Join(dir, strings.Repeat("x", 256))).Check(), syscall.ENAMETOOLONG)
	}
	requireFolder(t, map[string]string{"file": "mine"})
}

func TestOutputsTakeAnyName(t *testing.T) {
	inEmptyFolder(t)
	long, latin := strings.Repeat("x", 255), "caf\xe9"
	for _, text := range []string{"1", "2"} {
		require.NoError(t, WriteTogether(table(long).With(fixed(text)), table(latin).With(fixed(text))))
	}
	requireFolder(t, map[string]string{long: "2", latin: "2"})
}
