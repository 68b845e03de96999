// Prints lag through kadm.Lag, the call behind `rpk group describe`.
//
// Usage: kadm-lag HOST:PORT [GROUP...]; without groups, all of them.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	client, err := kgo.NewClient(kgo.SeedBrokers(os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	lags, err := kadm.NewClient(client).Lag(context.Background(), os.Args[2:]...)
	if err == nil {
		err = lags.Error()
	}
	if err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for _, group := range lags.Sorted() {
		for _, row := range group.Lag.Sorted() {
			fmt.Fprintln(out, group.Group, row.Topic, row.Partition, row.Commit.At, row.End.Offset, row.Lag)
		}
	}
}
