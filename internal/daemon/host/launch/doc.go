// Package launch starts a command that is under its limits from its first instruction.
//
// Go can run no code between fork and exec, so berth starts itself under another
// name. That copy takes on the limits, and then becomes the command.
package launch
