#pragma once

#include "attest/cli/cli.h"

#define BROKER_SYNOPSIS                                                                                   \
	"COMMAND --store DIR ...\n"                                                                       \
	"  init    [--test] [--name HOST]... [--if-missing]\n"                                            \
	"          [--pkcs11 MODULE --token LABEL --pin-file FILE [--wrapping-key LABEL]]\n"              \
	"  serve   [--listen [ADDRESS:]PORT] [--collateral DIR] [--tls-cert FILE --tls-key FILE]\n"       \
	"          [--print-audit] [--audit-max-size SIZE] [--challenge-ttl TIME] [--session-ttl TIME]\n" \
	"          [--request-timeout TIME] [--rate N] [--max-body BYTES] [--max-sessions N]\n"           \
	"          [--max-connections N] [--node-policy FILE ...]\n"                                      \
	"  add     ID [--policy FILE] [--key-file FILE]\n"                                                \
	"  policy  ID [--policy FILE | --deny]\n"                                                         \
	"  rotate  ID [--key-file FILE]\n"                                                                \
	"  revoke  ID [--version N]\n"                                                                    \
	"  list    [--json]"

/* argv[0] is "broker", and the options follow. */
int cli_broker_serve(int argc, char **argv);
