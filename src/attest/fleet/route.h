/*
 * Between a node's agent and the broker. The agent posts {"token", "admitted"} in an attestation's
 * session, and gets {"node", "attested", "admitted", "reasons", "lapse"}.
 */
#pragma once

#define FLEET_ROUTE "/gpuguard/v1/node"
#define FLEET_TOKEN_MAX 16384
