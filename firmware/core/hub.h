/* The protocol: clients, the driver's seat, and what each client is due. Callers take turns.
 *
 * Nothing is queued in either direction. A frame only overwrites the last, and a port asks for a
 * client's next message when it can send one. So a flood or a stalled client costs no memory and
 * delays nobody's commands.
 */
#pragma once

#include "access.h"
#include "frame.h"

#define HUB_SERIAL 0   /* the client at the end of the cable, who is always there */
#define HUB_CLIENTS 13 /* including that one */
#define HUB_FULL (-1)
#define MESSAGE_LIMIT 1400 /* bytes; within one TCP segment */

void hub_init(const network_t *network);

int hub_open(void); /* a new client's number, or HUB_FULL */
void hub_close(int client);
void hub_receive(int client, const char *text, size_t size);

/* Write the client's next message and return its size, which is 0 if none is due. */
size_t hub_poll(int client, char message[MESSAGE_LIMIT]);
