package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"cate/internal/hub/hubtest"
	"cate/internal/work"
)

const (
	testRepo  = "owner/net"
	testName  = scheme + testRepo
	testToken = "hf_madeUpForTests"
)

func someFiles() hubtest.Files {
	return hubtest.Files{
		ConfigFile: []byte(`{"a": 1}`), PreprocessingFile: []byte(`{"b": 2}`),
		safetensorsFile: bytes.Repeat([]byte("weights "), 300_000), pickleFile: []byte("pickled"), "README.md": {'#'},
	}
}

// scene is a hub with one model, and what fetching from it has said.
type scene struct {
	*hubtest.Hub
	t        *testing.T
	files    hubtest.Files
	snapshot snapshot
	check    Check

	said     string
	progress []work.Progress
}

func newScene(t *testing.T, without ...string) *scene {
	s := &scene{Hub: hubtest.New(t), t: t, files: someFiles(), check: anything}
	for _, file := range without {
		delete(s.files, file)
	}
	s.snapshot = cacheOf(s.Cache, testRepo).snapshot(s.Publish(testRepo, mainBranch, s.files))
	return s
}

// anything accepts any model, with its preprocessing.
func anything(string) (bool, error) { return true, nil }

// standalone accepts any model, as one whose configuration says all.
func standalone(string) (bool, error) { return false, nil }

func (s *scene) fetch(name string) (string, error) {
	s.said, s.progress = "", nil
	s.Requests()
	return Fetch(s.t.Context(), name, s.check, work.Options{
		Notify:   func(message string) { s.said += message + "\n" },
		Progress: func(p work.Progress) { s.progress = append(s.progress, p) },
	})
}

// gives fetches a model, whose folder must then have these files as they were published.
func (s *scene) gives(name string, files ...string) {
	s.t.Helper()
	dir, err := s.fetch(name)
	require.NoError(s.t, err)
	require.Equal(s.t, s.snapshot.dir(), dir)
	for _, file := range files {
		contents, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(s.t, err)
		require.True(s.t, bytes.Equal(s.files[file], contents), file)
	}
}

// fails wants one kind of error and no other, with the words and without secrets.
func (s *scene) fails(name string, kind error, words ...string) {
	s.t.Helper()
	dir, err := s.fetch(name)
	require.Empty(s.t, dir)
	for _, other := range []error{ErrUnreachable, ErrRefused, ErrDamaged} {
		require.Equal(s.t, errors.Is(other, kind), errors.Is(err, other), "%v: %v", other, err)
	}
	for _, word := range append(words, name) {
		require.ErrorContains(s.t, err, word)
	}
	require.NotContains(s.t, s.said+err.Error(), testToken)
	require.NotContains(s.t, s.said+err.Error(), "signature")
}

// downloads are the files whose contents were asked for.
func (s *scene) downloads() (files []string) {
	for _, r := range s.Requests() {
		if r.Method == http.MethodGet && strings.Contains(r.File, ".") {
			files = append(files, r.File)
		}
	}
	return files
}

// onDownload answers the request for a file's contents.
func (s *scene) onDownload(file string, answer http.HandlerFunc) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		mine := r.Method == http.MethodGet && path.Base(r.URL.Path) == file
		if mine {
			answer(w, r)
		}
		return mine
	})
}

func (s *scene) onEverything(answer http.HandlerFunc) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		answer(w, r)
		return true
	})
}

func (s *scene) hash(file string) digest { return digest(hubtest.Hash(file, s.files[file])) }

func (s *scene) write(path string, contents []byte) {
	require.NoError(s.t, writeSmall(path, string(contents)))
}

// asPython fills the cache as huggingface_hub does.
func (s *scene) asPython(files ...string) {
	repo := filepath.Join(s.Cache, "models--owner--net")
	s.write(filepath.Join(repo, "refs", "main"), []byte(s.snapshot.commit))
	dir := filepath.Join(repo, "snapshots", s.snapshot.commit)
	require.NoError(s.t, os.MkdirAll(dir, 0o777))
	for _, file := range files {
		s.write(filepath.Join(repo, "blobs", string(s.hash(file))), s.files[file])
		require.NoError(s.t, os.Symlink("../../blobs/"+string(s.hash(file)), filepath.Join(dir, file)))
	}
}

func names(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func altered(contents []byte) []byte { return append([]byte{'!'}, contents[1:]...) }

var needed = []string{ConfigFile, PreprocessingFile, safetensorsFile}

func TestOnlyWhatIsNeededIsFetchedAndOnlyOnce(t *testing.T) {
	s := newScene(t)
	s.gives(testName, needed...)
	require.Equal(t, needed, s.downloads())
	repo := filepath.Join(s.Cache, "models--owner--net")
	require.Equal(t, "downloading owner/net (model.safetensors, 2.4 MB, licence apache-2.0) to "+repo+"\n", s.said)
	require.Equal(t, work.Progress{Stage: "downloading", Total: 2_400_000}, s.progress[0])
	require.Equal(t, 2_400_000, s.progress[len(s.progress)-1].Done)

	for _, file := range needed {
		target, err := os.Readlink(s.snapshot.path(file))
		require.NoError(t, err)
		require.Equal(t, "../../blobs/"+string(s.hash(file)), target)
	}
	ref, err := os.ReadFile(filepath.Join(repo, "refs", "main"))
	require.NoError(t, err)
	require.Equal(t, s.snapshot.commit, string(ref), "Python takes all of the file as the commit")

	s.gives(testName, needed...)
	require.Len(t, s.Requests(), 1, "where the branch is")
	require.Empty(t, s.said)
	s.gives(testName+"@"+s.snapshot.commit, needed...)
	require.Empty(t, s.Requests())
}

func TestARefusedConfigurationCostsNoWeights(t *testing.T) {
	s, refused := newScene(t), errors.New("no such architecture")
	_, err := Fetch(t.Context(), testName, func(dir string) (bool, error) {
		require.Equal(t, []string{ConfigFile}, names(t, dir))
		return true, refused
	}, work.Options{})
	require.ErrorIs(t, err, refused)
	require.Equal(t, []string{ConfigFile}, s.downloads())
}

func TestAModelMayLackFiles(t *testing.T) {
	s := newScene(t, safetensorsFile, PreprocessingFile)
	s.fails(testName, ErrRefused, "it has no preprocessor_config.json")
	require.Equal(t, []string{ConfigFile}, s.downloads(), "the weights would be of no use")
	s.check = standalone
	s.gives(testName, ConfigFile, pickleFile)

	newScene(t, safetensorsFile, pickleFile).fails(testName, ErrRefused, "neither model.safetensors nor pytorch_model")
	newScene(t, ConfigFile).fails(testName, ErrRefused, "config.json", "404")
}

func TestAHugeConfigurationIsNotDownloaded(t *testing.T) {
	s := newScene(t)
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Linked-Size", fmt.Sprint(LargestJSON+1))
		return false
	})
	s.fails(testName, nil, ConfigFile, "the limit is")
	require.Empty(t, s.downloads())
}

func TestWhatPythonFetchedIsNotFetchedAgain(t *testing.T) {
	for _, weights := range WeightsFiles {
		s := newScene(t)
		s.asPython(ConfigFile, weights)
		t.Setenv("HF_HUB_OFFLINE", "1")
		s.check = standalone
		s.gives(testName, ConfigFile, weights)
		require.Empty(t, s.said)

		s.check = anything
		s.fails(testName, ErrUnreachable, PreprocessingFile, "offline")
		t.Setenv("HF_HUB_OFFLINE", "0")
		s.gives(testName, ConfigFile, PreprocessingFile, weights)
		require.Equal(t, []string{PreprocessingFile}, s.downloads())
	}
}

func TestRevisions(t *testing.T) {
	s := newScene(t)
	s.gives(testName, needed...)
	first := s.snapshot

	s.files = someFiles()
	s.files[ConfigFile] = []byte(`{"a": 2}`)
	s.snapshot.commit = s.Publish(testRepo, "refs/pr/1", s.files)
	s.gives(testName+"@refs/pr/1", needed...)
	require.Equal(t, []string{ConfigFile}, s.downloads(), "commits share blobs")
	s.fails(testName+"@v9", ErrRefused, "no such branch, tag or commit")

	s.files = someFiles()
	s.files[safetensorsFile] = []byte("newer")
	s.snapshot.commit = s.Publish(testRepo, mainBranch, s.files)
	s.onDownload(safetensorsFile, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	s.fails(testName, ErrUnreachable, "502")
	require.Equal(t, first.commit, first.cache.commitOf(mainBranch), "which still opens offline")
	s.Intercept(nil)
	s.gives(testName, needed...)
	require.Equal(t, s.snapshot.commit, first.cache.commitOf(mainBranch))
}

func TestABadDownloadIsNeverUsed(t *testing.T) {
	for _, file := range needed {
		whole := someFiles()[file]
		half := func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", fmt.Sprint(len(whole)))
			_, _ = w.Write(whole[:len(whole)/2])
			_ = http.NewResponseController(w).Flush()
		}
		sending := func(contents []byte) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(contents) }
		}
		for name, fault := range map[string]struct {
			answer http.HandlerFunc
			kind   error
			words  string
		}{
			"altered": {sending(altered(whole)), ErrDamaged, "thrown away"},
			"shorter": {sending(whole[1:]), ErrDamaged, "thrown away"},
			"longer":  {sending(bytes.Repeat(whole, 2)), ErrDamaged, "longer than"},
			"cut":     {func(w http.ResponseWriter, _ *http.Request) { half(w) }, ErrUnreachable, "cut short"},
			"failed": {func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "busy", http.StatusServiceUnavailable)
			}, ErrUnreachable, "503"},
			"stalled": {func(w http.ResponseWriter, r *http.Request) {
				half(w)
				<-r.Context().Done()
			}, ErrUnreachable, "stalled"},
		} {
			t.Run(file+" "+name, func(t *testing.T) {
				s := newScene(t)
				s.asPython(slices.DeleteFunc(slices.Clone(needed), func(other string) bool { return other == file })...)
				if name == "stalled" {
					t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.1")
				}
				s.onDownload(file, fault.answer)
				s.fails(testName, fault.kind, file, fault.words)
				require.Len(t, names(t, s.snapshot.cache.path("blobs")), 2, "nothing is left of it")
				require.NotContains(t, names(t, s.snapshot.dir()), file)

				s.Intercept(nil)
				t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "")
				s.gives(testName, needed...)
			})
		}
	}
}

func TestCancellingEndsADownload(t *testing.T) {
	s := newScene(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.onDownload(safetensorsFile, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := Fetch(ctx, testName, anything, work.Options{})
	require.ErrorIs(t, err, context.Canceled)
	require.False(t, IsUnavailable(err))
	require.Len(t, names(t, s.snapshot.cache.path("blobs")), 2)
}

func TestWhatAKilledProcessLeftIsRemoved(t *testing.T) {
	s := newScene(t)
	left := s.snapshot.cache.blob(s.hash(safetensorsFile)) + ".cate-X.incomplete.part"
	s.write(left, []byte("weig"))
	require.NoError(t, os.Chtimes(left, time.Time{}, time.Now().Add(-time.Minute)))
	s.gives(testName, needed...)
	require.NoFileExists(t, left)
}

func TestAFileAlteredInTheCacheIsCaught(t *testing.T) {
	for _, file := range needed {
		for _, alter := range []func(*scene){
			func(s *scene) { s.write(s.snapshot.cache.blob(s.hash(file)), altered(s.files[file])) },
			func(s *scene) { s.write(s.snapshot.cache.blob(s.hash(file)), nil) },
			func(s *scene) { s.write(s.snapshot.path(file), altered(s.files[file])) }, // in place of the link
		} {
			s := newScene(t)
			s.asPython(needed...)
			alter(s)
			t.Setenv("HF_HUB_OFFLINE", "1")
			s.fails(testName, ErrDamaged, file, "cannot be replaced")
			t.Setenv("HF_HUB_OFFLINE", "")
			s.gives(testName, needed...)
			require.Contains(t, s.said, "damaged or tampered with")
		}
	}
}

func TestSnapshotsOfPlainFiles(t *testing.T) {
	s := newScene(t)
	s.asPython(needed...)
	for _, file := range needed {
		s.write(s.snapshot.path(file), s.files[file])
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	s.gives(testName, needed...)
	require.Empty(t, s.said, "each is the same as a blob")

	require.NoError(t, os.RemoveAll(s.snapshot.cache.path("blobs")))
	s.gives(testName, needed...)
	require.Contains(t, s.said, "model.safetensors is not verified")

	t.Setenv("HF_HUB_OFFLINE", "")
	s.gives(testName, needed...)
	require.Empty(t, s.said)
	require.Empty(t, s.downloads())

	t.Setenv("HF_HUB_OFFLINE", "1")
	s.gives(testName, needed...)
	require.Empty(t, s.said, "the hub's hashes have been kept")
	s.write(s.snapshot.path(safetensorsFile), altered(s.files[safetensorsFile]))
	s.fails(testName, ErrDamaged, safetensorsFile)

	require.NoError(t, os.Remove(s.snapshot.hashNote(safetensorsFile)))
	const tree = `{"files": {"model.safetensors": {"blob_id": "of the pointer", "lfs_sha256": %q}}}`
	s.write(s.snapshot.cache.path("trees", s.snapshot.commit+".json"), fmt.Appendf(nil, tree, s.hash(safetensorsFile)))
	s.fails(testName, ErrDamaged, safetensorsFile)
	t.Setenv("HF_HUB_OFFLINE", "")
	s.gives(testName, needed...)
	require.Equal(t, []string{safetensorsFile}, s.downloads())
}

func TestNoEndpointCanSwapTheDefault(t *testing.T) {
	repo, commit, err := parse(Default)
	require.NoError(t, err)
	s := newScene(t)
	s.Publish(repo, commit, s.files)
	s.fails(Default, ErrDamaged, ConfigFile)
	require.Empty(t, names(t, cacheOf(s.Cache, repo).path("blobs")))
}

func TestOfflineTheDefaultStandsInForItsMainBranch(t *testing.T) {
	repo, commit, err := parse(Default)
	require.NoError(t, err)
	s := newScene(t)
	s.Publish(repo, commit, s.files)
	s.snapshot = cacheOf(s.Cache, repo).snapshot(commit)
	s.pin(Default)
	s.gives(Default, needed...)

	t.Setenv("HF_HUB_OFFLINE", "1")
	s.gives(scheme+repo, needed...)
	require.NoDirExists(t, s.snapshot.cache.path("refs"), "only the hub knows where the branch is")
	s.fails(scheme+repo+"@v2", ErrUnreachable)
}

// pin pins a name to the scene's files, for one test.
func (s *scene) pin(name string) {
	before := pins
	s.t.Cleanup(func() { pins = before })
	pins = map[string]map[string]digest{name: {}}
	for _, file := range needed {
		pins[name][file] = digest(fmt.Sprintf("%x", sha256.Sum256(s.files[file])))
	}
}

func TestEachFileOfAPinnedModelIsPinned(t *testing.T) {
	for _, file := range needed {
		s := newScene(t)
		name := testName + "@" + s.snapshot.commit
		s.pin(name)
		swapped := someFiles()
		swapped[file] = altered(swapped[file])
		s.Publish(testRepo, s.snapshot.commit, swapped)
		s.fails(name, ErrDamaged, file)
		require.NotContains(t, s.downloads(), safetensorsFile)
		delete(swapped, file)
		s.fails(name, ErrRefused, file)

		s.Publish(testRepo, s.snapshot.commit, s.files)
		s.gives(name, needed...)
		s.gives(name, needed...)
		require.Empty(t, s.Requests())

		// Another program has fetched the swapped file, under its own true hash.
		other := digest(hubtest.Hash(file, altered(s.files[file])))
		s.write(s.snapshot.cache.blob(other), altered(s.files[file]))
		require.NoError(t, s.snapshot.link(file, other))
		t.Setenv("HF_HUB_OFFLINE", "1")
		s.fails(name, ErrDamaged, file)
	}
}

func TestWithoutTheHub(t *testing.T) {
	for words, cut := range map[string]func(*scene){
		"offline mode":       func(s *scene) { s.t.Setenv("HF_HUB_OFFLINE", "yes") },
		"connection refused": func(s *scene) { s.Close() },
		"no answer": func(s *scene) {
			s.t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.1")
			s.onEverything(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		},
		"429": func(s *scene) {
			s.onEverything(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
		},
		"does not answer as a hub": func(s *scene) { s.onEverything(func(http.ResponseWriter, *http.Request) {}) },
		"redirects": func(s *scene) {
			s.onEverything(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
		},
	} {
		t.Run(words, func(t *testing.T) {
			s := newScene(t)
			cut(s)
			s.fails(testName, ErrUnreachable, words)
			s.fails(Default, ErrUnreachable, words)
			require.NoDirExists(t, s.Cache)

			s.asPython(needed...)
			s.gives(testName, needed...)
			if words == "offline mode" {
				require.Empty(t, s.said)
				require.Empty(t, s.Requests())
			} else {
				require.Contains(t, s.said, "as it is in the cache")
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	s := newScene(t)
	s.fails("hf://owner/other", ErrRefused, "401", "check the name", "HF_TOKEN")
	t.Setenv("HF_TOKEN", testToken)
	for _, refusal := range []struct {
		status      int
		code, words string
	}{
		{401, "", "token is valid"}, {403, "", "403 Forbidden"}, {404, "", "no such model"},
		{401, "GatedRepo", "accept its terms"}, {403, "GatedRepo", "accept its terms"},
	} {
		s.onEverything(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Error-Code", refusal.code)
			w.WriteHeader(refusal.status)
		})
		s.fails(testName, ErrRefused, refusal.words)
	}
}

func TestBadNames(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{
		"", "net", "a/b/c", "../net", "a/..", "a/b..c", "a b/c", "a/b c", "a--b/c", "/b", "a/b?x", "a/b:q",
		"é/b", "a/b\n", "a/b@", "a/b@..", "a/b@x/../../y", "a/b@/x", "a/b@x y", "a/b@x@y",
	} {
		_, err := s.fetch(scheme + name)
		require.ErrorIs(t, err, work.ErrUsage, name)
		require.Empty(t, s.Requests(), name)
	}
	require.NoDirExists(t, s.Cache)
}

func TestNoNameFromTheServerBecomesAPath(t *testing.T) {
	for _, header := range []string{"X-Repo-Commit", "ETag", "X-Linked-Etag"} {
		s := newScene(t)
		s.onEverything(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Repo-Commit", s.snapshot.commit)
			w.Header().Set("ETag", string(s.hash(ConfigFile)))
			w.Header().Set(header, "../../../outside")
		})
		s.fails(testName, ErrDamaged, "../../../outside")
		require.Empty(t, names(t, filepath.Dir(s.Cache)))
	}
	s := newScene(t)
	s.files["../../outside"] = []byte("listed")
	s.gives(testName, needed...)
	require.Equal(t, needed, s.downloads())
}

func TestTheTokenGoesOnlyToTheEndpoint(t *testing.T) {
	s := newScene(t)
	t.Setenv("HF_TOKEN", testToken)
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool { // a redirect that a HEAD does not show
		moved := r.Method == http.MethodGet && r.URL.Path == "/owner/net/resolve/"+s.snapshot.commit+"/config.json"
		if moved {
			w.Header().Set("X-Linked-Etag", string(s.hash(ConfigFile)))
			http.Redirect(w, r, s.Storage.URL+"/"+s.snapshot.commit+"/config.json", http.StatusFound)
		}
		return moved
	})
	s.gives(testName, needed...)
	stored := 0
	for _, r := range s.Requests() {
		if r.Storage {
			stored++
			require.Empty(t, r.Authorization, r)
		} else {
			require.Equal(t, "Bearer "+testToken, r.Authorization, r)
		}
	}
	require.Equal(t, 2, stored)

	s = newScene(t)
	t.Setenv("HF_TOKEN", testToken)
	s.onDownload(safetensorsFile, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no use for\n"+testToken, http.StatusInternalServerError)
	})
	s.fails(testName, ErrUnreachable, "no use for [token]")
}

func TestARenamedModelIsFollowed(t *testing.T) {
	s := newScene(t)
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		rest, old := strings.CutPrefix(r.URL.Path, "/old/")
		if old {
			http.Redirect(w, r, "/owner/"+rest, http.StatusTemporaryRedirect)
		}
		return old
	})
	s.snapshot.cache = cacheOf(s.Cache, "old/net")
	s.gives("hf://old/net", needed...)
}

func TestManyAtOnceDownloadOnce(t *testing.T) {
	s := newScene(t)
	var group sync.WaitGroup
	faults := make([]error, 8)
	for i := range faults {
		group.Go(func() { _, faults[i] = Fetch(t.Context(), testName, anything, work.Options{}) })
	}
	group.Wait()
	require.NoError(t, errors.Join(faults...))
	require.Equal(t, needed, s.downloads())
	s.gives(testName, needed...)
}

func TestWaitingForAnotherProcessCanBeCancelled(t *testing.T) {
	s := newScene(t)
	lock := filepath.Join(s.Cache, ".locks", "models--owner--net", string(s.hash(safetensorsFile))+".lock")
	s.write(lock, nil)
	pythons := flock.New(lock)
	require.NoError(t, pythons.Lock())
	defer func() { _ = pythons.Close() }()

	ctx, cancel := context.WithCancel(t.Context())
	_, err := Fetch(ctx, testName, anything, work.Options{Notify: func(message string) {
		require.Contains(t, message, "waiting for another process")
		cancel()
	}})
	require.ErrorIs(t, err, context.Canceled)
}

func TestACacheThatCannotBeWritten(t *testing.T) {
	s := newScene(t)
	s.write(s.Cache, []byte("a file"))
	s.fails(testName, nil, "cannot write to the hub's cache", "HF_HOME")
}
