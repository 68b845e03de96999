import java.util.Properties;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/**
 * A Kafka Streams app that counts its input under one key, and so has a repartition topic, a state
 * store and a changelog. Its arguments are the input topic, and then settings as key=value.
 */
public class CountingApp {
    public static void main(String[] arguments) {
        var settings = new Properties();
        for (int index = 1; index < arguments.length; index++) {
            var setting = arguments[index].split("=", 2);
            settings.put(setting[0], setting[1]);
        }

        var builder = new StreamsBuilder();
        builder.stream(arguments[0], Consumed.with(Serdes.String(), Serdes.String()))
            .groupBy((key, value) -> "all", Grouped.with("keyed", Serdes.String(), Serdes.String()))
            .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")));
        var streams = new KafkaStreams(builder.build(), settings);

        // On the classic protocol, a Streams app stays in its group after closing unless it is told to leave.
        var leave = CloseOptions.groupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            streams.close(leave);
            System.out.println("The client has closed.");
        }));
        streams.start();
    }
}
