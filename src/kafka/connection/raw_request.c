/* Sends any Kafka request over librdkafka's connections, which its public API cannot do.
 * raw_request.rs is the only caller. No function here waits for a broker unless it says so. */

#include "rdkafka_int.h"
#include "rdkafka_broker.h"

_Static_assert((RD_KAFKA_VERSION & 0xffffff00) == 0x02100000,
               "this file uses private headers; docs/architecture.md says what to check on an upgrade");

/* Defined in Rust. It runs once for each request, on one of librdkafka's threads. */
void kcg_on_response(void *pending, int error, const void *body, size_t length);

/* Returns a reference to the broker if it is connected, and otherwise has it start to connect. */
rd_kafka_broker_t *kcg_broker_by_id(rd_kafka_t *rk, int32_t id) {
        rd_kafka_rdlock(rk);
        rd_kafka_broker_t *rkb = rd_kafka_broker_find_by_nodeid0(rk, id, RD_KAFKA_BROKER_STATE_UP, rd_true);
        rd_kafka_rdunlock(rk);
        return rkb;
}

/* Returns a reference to any connected broker or bootstrap address, waiting up to timeout_ms. */
rd_kafka_broker_t *kcg_broker_any(rd_kafka_t *rk, int timeout_ms) {
        return rd_kafka_broker_any_usable(rk, timeout_ms, RD_DO_LOCK, 0, "kcg request");
}

/* Returns the id of the known broker at this index, or -1 past the last one. */
int32_t kcg_broker_id_at(rd_kafka_t *rk, int index) {
        rd_kafka_rdlock(rk);
        rd_kafka_broker_t *rkb = rd_list_elem(&rk->rk_broker_by_id, index);
        int32_t id = rkb ? rkb->rkb_nodeid : -1;
        rd_kafka_rdunlock(rk);
        return id;
}

/* Adds a broker or changes its address. The library does not see the Metadata that kcg reads. */
void kcg_broker_learn(rd_kafka_t *rk, int32_t id, char *host, int port) {
        struct rd_kafka_metadata_broker broker = {.id = id, .host = host, .port = port};
        rd_kafka_broker_update(rk, rk->rk_conf.security_protocol, &broker, NULL);
}

/* Starts one more connection to the address of a broker, and returns a reference to it. This is
 * rd_kafka_broker_add_logical(), except that it returns NULL where that aborts for lack of a thread. */
rd_kafka_broker_t *kcg_broker_duplicate(rd_kafka_broker_t *original, const char *name) {
        rd_kafka_t *rk = original->rkb_rk;
        rd_kafka_wrlock(rk);
        rd_kafka_broker_t *rkb = rd_kafka_broker_add(rk, RD_KAFKA_LOGICAL, rk->rk_conf.security_protocol, name, 0, -1);
        rd_kafka_wrunlock(rk);
        if (!rkb)
                return NULL;
        rd_atomic32_add(&rk->rk_logical_broker_cnt, 1);
        rd_kafka_broker_keep(rkb);
        rd_kafka_broker_set_nodename(rkb, original);
        return rkb;
}

void kcg_broker_release(rd_kafka_broker_t *rkb) {
        rd_kafka_broker_destroy(rkb);
}

/* Returns -1 for a bootstrap address and for a duplicate. */
int32_t kcg_broker_id(rd_kafka_broker_t *rkb) {
        return rkb->rkb_nodeid;
}

int kcg_broker_is_up(rd_kafka_broker_t *rkb) {
        return rd_kafka_broker_get_state(rkb) == RD_KAFKA_BROKER_STATE_UP;
}

/* Returns the newest version from min to max that the broker offers, or -1. */
int16_t kcg_broker_version(rd_kafka_broker_t *rkb, int16_t key, int16_t min, int16_t max) {
        return rd_kafka_broker_ApiVersion_supported(rkb, key, min, max, NULL);
}

static void on_response(rd_kafka_t *rk, rd_kafka_broker_t *rkb, rd_kafka_resp_err_t error,
                        rd_kafka_buf_t *response, rd_kafka_buf_t *request, void *pending) {
        size_t length = error ? 0 : rd_slice_remains(&response->rkbuf_reader);
        /* The library receives each response into one piece of memory. */
        const void *body = length ? rd_slice_ensure_contig(&response->rkbuf_reader, length) : NULL;
        kcg_on_response(pending, error, body, body ? length : 0);
}

/* The library writes the header as far as the client id, and body is all that follows it. */
void kcg_broker_send(rd_kafka_broker_t *rkb, int16_t key, int16_t version, const void *body, size_t length,
                     int timeout_ms, void *pending) {
        rd_kafka_buf_t *request = rd_kafka_buf_new_request(rkb, key, 1, length);
        rd_kafka_buf_write(request, body, length);
        /* Naming a feature makes the library skip its own check of the version. */
        rd_kafka_buf_ApiVersion_set(request, version, RD_KAFKA_FEATURE_APIVERSION);
        /* The key is already in the buffer. The library also uses this copy to index its counters,
         * without a bounds check, so a key that is newer than the library must not stay there. */
        if (key >= RD_KAFKAP__NUM)
                request->rkbuf_reqhdr.ApiKey = RD_KAFKAP_DescribeGroups;
        request->rkbuf_max_retries = RD_KAFKA_REQUEST_NO_RETRIES;
        rd_kafka_buf_set_abs_timeout_force(request, timeout_ms, 0);
        rd_kafka_broker_buf_enq_replyq(rkb, request, RD_KAFKA_NO_REPLYQ, on_response, pending);
}
