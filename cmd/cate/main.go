// Command cate learns a video encoder from unlabelled videos, and puts it to use. Each command has a file of its
// own, with a struct for its options and a function that runs it: flags in, a call, text out.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"cate/internal/engine"
	"cate/internal/engine/mpi"
	"cate/internal/work"
)

// version is set by the Makefile.
var version = "development"

// commands are added by their files' init functions.
var commands []func(*app) *cobra.Command

func main() {
	if os.Getenv("GOMEMLIMIT") == "" { // or garbage may grow as large as the features of a big set
		debug.SetMemoryLimit(engine.HostMemory() * 3 / 4)
	}
	ctx := untilSignal()
	world, err := mpi.Join()
	if world == nil {
		a := newApp(os.Stdout, os.Stderr, nil)
		if err == nil {
			err = a.run(ctx, os.Args[1:])
		}
		os.Exit(a.exit(err))
	}
	a := newApp(os.Stdout, os.Stderr, world)
	err = a.run(ctx, os.Args[1:])
	if _, shared := errors.AsType[engine.SharedError](err); err != nil && !shared {
		_, _ = fmt.Fprintf(os.Stderr, "cate: rank %d: %s\n", world.Rank(), explain(err))
		world.Abort(status(err)) // the others may be waiting for this one
	}
	code := a.exit(err)
	if codes, err := world.Exchange([]byte{byte(code)}); err == nil {
		code = int(codes[0][0]) // the launcher reports whichever rank ends first
	}
	_ = world.Close()
	os.Exit(code)
}

// untilSignal gives a context that ends when the process is asked to stop. Slurm warns of pre-emption with SIGTERM,
// or with SIGUSR1 if asked to. A second Ctrl-C ends the process at once.
func untilSignal() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		signal.Reset(os.Interrupt)
		signal.Ignore(syscall.SIGPIPE) // the same Ctrl-C has ended any tee that reads our output
	})
	return ctx
}

// app is what all commands share.
type app struct {
	*console
	stdout io.Writer
	world  engine.World // nil for a single process
	json   bool
}

// newApp keeps every process but the first silent.
func newApp(stdout, stderr io.Writer, world engine.World) *app {
	if world != nil && world.Rank() > 0 {
		stdout, stderr = io.Discard, io.Discard
	}
	return &app{console: newConsole(stderr), stdout: stdout, world: world}
}

// work gives the options with which a workflow speaks to the console.
func (a *app) work() work.Options {
	return work.Options{World: a.world, Notify: a.notify, Progress: a.progress}
}

// spreads marks a command that several processes can share.
var spreads = map[string]string{"spreads": "yes"}

func (a *app) run(ctx context.Context, args []string) error {
	started := false // until then, any error is in the command line
	root := &cobra.Command{
		Use:   "cate",
		Short: "Learn a video encoder that understands time from unlabelled videos, and put it to use",
		Long: `Learn a video encoder that understands time from unlabelled videos, and put it to use.

A MODEL is a run folder, a .safetensors file that cate wrote, or a published network: hf://OWNER/NAME[@REVISION] on
the Hugging Face hub, or a folder in the hub's layout.`,
		Example: `  cate demo
  cate train videos/ -o run --time 10m
  cate predict run new-videos/ -o labels.csv
  cate pretrain unlabelled/ -o encoder`,
		Version: version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if a.world != nil && cmd.Annotations["spreads"] == "" {
				return fmt.Errorf("%s runs as one process: start it without mpirun or srun", cmd.CommandPath())
			}
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as one JSON object")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	root.SetOut(a.stdout)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	a.endProgress()
	if err != nil && !started {
		err = work.Usagef("%w\nSee `%s --help`", err, cmd.CommandPath())
		if a.world != nil { // every rank has the same command line
			return engine.Shared(err)
		}
	}
	return err
}

// exit shows an error, and gives the exit status.
func (a *app) exit(err error) int {
	if err != nil {
		a.notify("cate: " + explain(err))
	}
	return status(err)
}

func explain(err error) string {
	bare := err.Error() == context.Canceled.Error() || strings.HasSuffix(err.Error(), "signal received")
	if bare && errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	return printable(err.Error())
}

func status(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return 130
	case errors.Is(err, work.ErrUsage):
		return 2
	default:
		return 1
	}
}
