// Prints lag through kadm.Lag, the call behind `rpk group describe`.
//
// Usage: kadm-lag [-ca=FILE] HOST:PORT [GROUP...]; without groups, all of them.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	ca := flag.String("ca", "", "connect over TLS, trusting this PEM file")
	flag.Parse()
	options := []kgo.Opt{kgo.SeedBrokers(flag.Arg(0))}
	if *ca != "" {
		pem, err := os.ReadFile(*ca)
		if err != nil {
			log.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(pem)
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		log.Fatal(err)
	}
	lags, err := kadm.NewClient(client).Lag(context.Background(), flag.Args()[1:]...)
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
