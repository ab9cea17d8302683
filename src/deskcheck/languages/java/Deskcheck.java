/**
 * Makes one call. `languages/native/running.py` gives the protocol.
 *
 * It names each library class in full or imports it singly, as a program may have its own `Pair` or
 * `List`. It has no lambdas, which would make every start slower.
 */
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

final class Deskcheck {
    private static final int MOST_STEPS = 200_000;
    private static final java.util.BitSet taken = new java.util.BitSet();
    private static int steps;
    private static java.util.StringTokenizer words;
    private static boolean reversed;

    public static void main(String[] arguments) {
        reversed = Integer.parseInt(arguments[0]) % 2 == 1;
        // Identity hashes come from a fixed sequence, so each run starts at another place in it.
        for (int left = 97 * Integer.parseInt(arguments[0]); left > 0; left--) new Object().hashCode();
        Object value = null;
        try {
            if (!DeskcheckEntry.SCRIPT) words = new java.util.StringTokenizer(new String(System.in.readAllBytes()));
            value = DeskcheckEntry.call(DeskcheckEntry.SCRIPT ? 0 : number());
        } catch (Throwable error) {
            failed(error);
        }
        if (DeskcheckEntry.SCRIPT) {
            report("value\t\t\t", "");
            return;
        }
        try {
            end("value\t\t\t", written(value, 0));
        } catch (ReflectiveOperationException | RuntimeException error) {
            unwritable("something that cannot be read: " + error);
        }
    }

    static void step(int number) {
        taken.set(number);
        if (++steps > MOST_STEPS) exclude("step limit", "");
    }

    private static void report(String head, String text) {
        try (java.io.OutputStream file = new java.io.FileOutputStream("result")) {
            file.write((head + "\t" + steps + " " + taken + "\n" + text).getBytes("UTF-8"));
        } catch (java.io.IOException tooLong) {
            report("excluded\toutput limit\t\t", "");
        }
    }

    private static void end(String head, String text) {
        report(head, text);
        Runtime.getRuntime().halt(0);
    }

    private static void exclude(String reason, String more) {
        end("excluded\t" + reason + "\t\t", more);
    }

    private static void unwritable(String what) {
        exclude("value has no stable text", "it holds " + what);
    }

    private static void failed(Throwable error) {
        if (error instanceof StackOverflowError) exclude("stack limit", "");
        if (error instanceof OutOfMemoryError) exclude("memory limit", "");
        if (error.getClass().getName().startsWith("java.net.")) exclude("does what the sandbox forbids", "" + error);
        int line = 0;
        for (StackTraceElement frame : error.getStackTrace()) {
            boolean ours = frame.getMethodName().equals("deskcheckCall") || frame.getClassName().equals("DeskcheckEntry");
            if (line == 0 && !ours && "Program.java".equals(frame.getFileName())) line = frame.getLineNumber();
        }
        boolean traceless = error.getStackTrace().length == 0;
        String phase = error instanceof ExceptionInInitializerError ? "load" : line > 0 || traceless ? "call" : "arguments";
        List<String> classes = new ArrayList<>();
        for (Class<?> of = error.getClass(); of != Object.class; of = of.getSuperclass()) {
            if (!of.isAnonymousClass()) classes.add(of.getSimpleName());
        }
        end("raises\t" + String.join(",", classes) + "\t" + phase + "\t" + line, "" + error.getMessage());
    }

    // Arguments, built just as the question's source text would build them

    private static int number() {
        return Integer.parseInt(words.nextToken());
    }

    static Object next() throws ReflectiveOperationException {
        String kind = words.nextToken();
        switch (kind) {
            case "null": return null;
            case "bool": return number() == 1;
            case "char": return (char) number();
            case "byte": return (byte) number();
            case "short": return (short) number();
            case "int": return number();
            case "long": return Long.parseLong(words.nextToken());
            case "BigInteger": return new BigInteger(words.nextToken());
            case "float": return Float.parseFloat(fraction());
            case "double": return Double.parseDouble(fraction());
            case "string":
                char[] units = new char[number()];
                for (int at = 0; at < units.length; at++) units[at] = (char) number();
                return new String(units).intern();
        }
        List<Object> members = new ArrayList<>();
        for (int left = number(); left > 0; left--) members.add(next());
        return built(kind, members);
    }

    private static String fraction() {
        return words.nextToken().replace("nan", "NaN").replace("inf", "Infinity");
    }

    private static Object built(String kind, List<Object> members) throws ReflectiveOperationException {
        if (kind.endsWith("[]")) {
            Object array = Array.newInstance(named(kind).getComponentType(), members.size());
            for (int at = 0; at < members.size(); at++) Array.set(array, at, members.get(at));
            return array;
        }
        if (kind.equals("Optional")) return members.isEmpty() ? Optional.empty() : Optional.of(members.get(0));
        if (kind.equals("Entry")) return Map.entry(members.get(0), members.get(1));
        Class<?> type = named(kind);
        if (Collection.class.isAssignableFrom(type)) return type.getConstructor(Collection.class).newInstance(members);
        if (!Map.class.isAssignableFrom(type)) return type.getMethod("fromCollection", Collection.class).invoke(null, members);
        // `Map.of` has another order in each run, so a result that depends on it must be seen to.
        if (reversed) java.util.Collections.reverse(members);
        Map<Object, Object> pairs = new java.util.LinkedHashMap<>();
        for (Object member : members) pairs.put(((Map.Entry<?, ?>) member).getKey(), ((Map.Entry<?, ?>) member).getValue());
        return type.getConstructor(Map.class).newInstance(pairs);
    }

    private static Class<?> named(String name) throws ClassNotFoundException {
        if (name.endsWith("[]")) return named(name.substring(0, name.length() - 2)).arrayType();
        for (Class<?> primitive : List.of(
                boolean.class, char.class, byte.class, short.class, int.class, long.class, float.class, double.class)) {
            if (primitive.getName().equals(name)) return primitive;
        }
        for (String place : List.of("java.util.", "java.lang.", "java.math.", "java.util.Map$", "org.javatuples.")) {
            try {
                return Class.forName(place + name);
            } catch (ClassNotFoundException elsewhere) {
                continue;
            }
        }
        throw new ClassNotFoundException(name);
    }

    // Results

    private static String written(Object value, int depth) throws ReflectiveOperationException {
        if (depth > 90) unwritable("itself");
        if (value == null || value instanceof Boolean || value instanceof Integer) return "" + value;
        if (value instanceof Long) return value + "L";
        if (value instanceof Short || value instanceof Byte) return value.getClass().getSimpleName() + ".valueOf(" + value + ")";
        if (value instanceof BigInteger) return "new BigInteger(\"" + value + "\")";
        if (value instanceof Double || value instanceof Float) return value.getClass().getSimpleName() + ".valueOf(" + value + ")";
        if (value instanceof Character) return quoted(value.toString(), '\'');
        if (value instanceof CharSequence) return quoted(value.toString(), '"');
        if (value instanceof Enum<?> member) return member.getDeclaringClass().getSimpleName() + "." + member.name();
        if (value instanceof Optional<?> held) return held.isEmpty() ? "Optional.empty()" : each("Optional.of(", List.of(held.get()), ")", depth);
        if (value instanceof Map.Entry<?, ?> pair) return each("Map.entry(", java.util.Arrays.asList(pair.getKey(), pair.getValue()), ")", depth);
        if (value instanceof Map<?, ?> map) return each("Map.ofEntries(", map.entrySet(), ")", depth);
        if (value instanceof Collection<?> all) return each(all instanceof Set ? "Set.of(" : "List.of(", all, ")", depth);
        Class<?> type = value.getClass();
        String name = type.getSimpleName();
        if (type.getName().startsWith("org.javatuples.")) return each(name + ".with(", (Iterable<?>) value, ")", depth);
        List<Object> members = new ArrayList<>();
        if (type.isArray()) {
            for (int at = 0; at < Array.getLength(value); at++) members.add(Array.get(value, at));
            return each("new " + name + "{", members, "}", depth);
        }
        if (type.getClassLoader() != Deskcheck.class.getClassLoader() || type.isSynthetic() || name.isEmpty()) {
            unwritable("an object of type " + type.getName());
        }
        List<String> fields = new ArrayList<>();
        for (Class<?> of = type; of.getClassLoader() != null; of = of.getSuperclass()) {
            for (Field field : of.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || field.isSynthetic()) continue;
                field.setAccessible(true);
                fields.add(field.getName() + "=" + written(field.get(value), depth + 1));
            }
        }
        return name + "{" + String.join(", ", fields) + "}";
    }

    private static String each(String opening, Iterable<?> members, String closing, int depth) throws ReflectiveOperationException {
        java.util.StringJoiner text = new java.util.StringJoiner(", ", opening, closing);
        for (Object member : members) text.add(written(member, depth + 1));
        return text.toString();
    }

    private static String quoted(String text, char quote) {
        StringBuilder made = new StringBuilder().append(quote);
        for (char unit : text.toCharArray()) {
            if (unit >= ' ' && unit <= '~' && unit != quote && unit != '\\') made.append(unit);
            else made.append("\\u").append(Integer.toHexString(0x10000 | unit), 1, 5);
        }
        return made.append(quote).toString();
    }
}
