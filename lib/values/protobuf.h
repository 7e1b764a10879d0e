/* Reads the fields of a protocol buffer, with every read bounds-checked as in wire.h. */
#ifndef FC_VALUES_PROTOBUF_H
#define FC_VALUES_PROTOBUF_H

#include "values/wire.h"

enum { FC_PROTO_VARINT = 0, FC_PROTO_FIXED64 = 1, FC_PROTO_DELIMITED = 2, FC_PROTO_FIXED32 = 5 };

typedef struct fc_proto_field {
    uint64_t number;
    unsigned wire_type;
    fc_bytes payload;
} fc_proto_field;

/* Protocol buffers and Avro share their varints; only Avro always adds the zigzag step. */
static inline uint64_t fc_proto_get_varint(fc_wire *in) {
    const int64_t value = fc_wire_get_long(in);
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

/* False at the end of the message, or once it is broken. */
static inline bool fc_proto_next_field(fc_wire *in, fc_proto_field *field) {
    if (in->left == 0) return false;
    const uint64_t tag = fc_proto_get_varint(in);
    *field = (fc_proto_field){.number = tag >> 3, .wire_type = tag & 7};
    const fc_wire start = *in;
    switch (field->wire_type) {
    case FC_PROTO_VARINT:
        fc_proto_get_varint(in);
        field->payload = (fc_bytes){start.at, start.left - in->left};
        break;
    case FC_PROTO_FIXED32: field->payload = fc_wire_get_fixed(in, 4); break;
    case FC_PROTO_FIXED64: field->payload = fc_wire_get_fixed(in, 8); break;
    case FC_PROTO_DELIMITED: field->payload = fc_wire_get_fixed(in, fc_proto_get_varint(in)); break;
    default: fc_wire_break(in);
    }
    return !in->broken;
}

#endif
