// Package format turns bytes into batches and batches into bytes. It does no I/O
// of its own on the way in: package connect finds the bytes.
//
// Reading has three parts. [Schema.Sniff] finds a file's [Layout] from its first
// bytes, [Schema.Learn] infers columns from some records, and a [Decoder] turns
// a chunk of records into a batch. A decoder works in passes, each a tight loop:
// it marks the few bytes that give the chunk its structure, walks the marks to
// find and check the records, and converts the wanted columns one at a time.
package format
