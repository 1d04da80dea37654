package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// parent is the program that berth runs as a plugin of, if any.
	parent string
	// parentFlags are that program's own flags, and args are berth's whole command line after its name.
	parentFlags, args []string
}

func isTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// widthOf returns $COLUMNS if that is set, else a terminal's width, else 0.
func widthOf(stream io.Writer) int {
	width, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	if file, isFile := stream.(*os.File); isFile && width <= 0 {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0)
}

func takesEscapes(stream io.Writer) bool { return isTerminal(stream) && os.Getenv("TERM") != "dumb" }

func (s Streams) colour() bool { return takesEscapes(s.Out) && os.Getenv("NO_COLOR") == "" }

// printDocuments keeps every byte for a pipe, and makes them safe for a terminal.
func (s Streams) printDocuments(text string) error {
	if isTerminal(s.Out) {
		text = printable.Lines(text)
	}
	_, err := io.WriteString(s.Out, text)
	return err
}

func (s Streams) warn(messages []string) {
	for _, message := range messages {
		fmt.Fprintln(s.Err, "warning:", printable.Line(message))
	}
}

// warnBriefly is for a command whose JSON lists every warning.
func (s Streams) warnBriefly(messages []string) {
	const most = 20
	s.warn(messages[:min(len(messages), most)])
	if len(messages) > most {
		fmt.Fprintf(s.Err, "warning: … and %s more; -o json lists all\n", english.Number(len(messages)-most))
	}
}

func (s Streams) fail(err error) {
	fmt.Fprintln(s.Err, "berth:", printable.Line(strings.Join(strings.Fields(err.Error()), " ")))
}
